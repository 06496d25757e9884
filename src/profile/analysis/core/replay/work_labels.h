#pragma once

#include "profile/analysis/core/rank/rank_data.h"
#include "profile/analysis/core/replay/graph.h"

namespace accelscope::replay {

// The call tree is built beside the graph, so a node's label is at first only its work's row plus 1.
struct UnlabelledGraph {
  Buffer<Node> nodes;
  Buffer<Edge> edges;
  RankLayout layout;
};

inline uint32_t first_label_of(const Work& work) { return work.slice + 1; }

// Gives each piece of work its traits.
class WorkTraits {
 public:
  explicit WorkTraits(const Partition& partition)
      : slices_(partition.slices),
        families_(partition),
        is_to_host_(partition.strings,
                    [](std::string_view name) { return copy_direction(name, "") == "DtoH"; }),
        is_pageable_(partition.strings, is_pageable_device_copy),
        is_on_ai_cpu_(partition.strings, is_ai_cpu) {}

  bool is_pageable(const Work& work) {
    return work.kind == Kind::copy && is_pageable_[slices_.name[work.slice]];
  }

  Node node_of(const Work& work) {
    uint32_t traits = 0;
    if (is_pageable(work)) traits |= bits(Trait::pageable);
    if (work.kind == Kind::compute) {
      if (work.time.length() < kTinyKernelNs) traits |= bits(Trait::tiny);
      if (is_on_ai_cpu_[slices_.category[work.slice]]) traits |= bits(Trait::on_ai_cpu);
    }
    static_assert(Cause{static_cast<uint8_t>(Kind::copy)} == Cause::copy, "Kinds of work are causes too.");
    return {.ns = work.time.length(),
            .slice = work.slice,
            .label = first_label_of(work),
            .cause = static_cast<Cause>(work.kind),
            .traits = static_cast<uint8_t>(traits)};
  }

  Family family_of(const Node& node) const { return families_[node.slice]; }
  bool is_copy_to_host(const Node& node) {
    return node.cause == Cause::copy && is_to_host_[slices_.name[node.slice]];
  }

 private:
  const Slices& slices_;
  WorkFamilies families_;
  ByString<bool> is_to_host_;
  ByString<bool> is_pageable_;
  ByString<bool> is_on_ai_cpu_;
};

// Gives each distinct piece of work its label, and the traits that only the rank's call tree shows.
Graph add_labels(const RankData& rank, UnlabelledGraph graph);

}  // namespace accelscope::replay
