#pragma once

#include <map>
#include <unordered_map>

#include "profile/analysis/core/rank/ancestors.h"
#include "profile/analysis/core/rank/graphs.h"
#include "profile/analysis/core/rank/tree_index.h"

namespace accelscope {

// What the parts of one call tree share.
struct TreeContext {
  // What is known of a slice. The part that reaches it first claims it, and counts it as a call.
  struct Mark {
    static constexpr unsigned kNodeBits = 19;

    uint32_t node : kNodeBits = 0;  // in that part
    uint32_t part : 6 = 0;          // from 1
    uint32_t has_direct_work : 1 = 0;
    uint32_t has_details : 1 = 0;
    uint32_t is_backward : 1 = 0;
    uint32_t unused : 4 = 0;
  };
  static constexpr uint32_t kMostParts = 63;  // Each has a tree in memory, and they are merged one by one.
  static_assert(CallTree::kMostNodes < 1U << Mark::kNodeBits);

  TreeContext(const Partition& partition, const Launches& launches, size_t parts);

  const Partition& partition;
  const Launches& launches;
  size_t parts;
  GraphReplays replays;
  WorkFamilies families;
  Buffer<Mark> marks;
  Buffer<Flow> backward_flows;  // by their end
  std::map<int64_t, const StepMark*> phases;
};

// The tree of some of a rank's work. Each part can be built on a thread of its own.
class TreePart {
 public:
  TreePart(TreeContext& context, size_t index);

  // Gives the leaf that the work is added to.
  uint32_t add(const Work& work, int32_t device, bool is_outside_steps, int64_t trimmed_ns);
  // Returns false if there is no room for all of it.
  bool add_capture(const GraphCapture& capture);

  size_t size() const { return tree_.size(); }
  bool is_full() const { return tree_.size() >= CallTree::kMostNodes; }
  CallTree finish() && { return std::move(tree_).finish(); }

 private:
  using Mark = TreeContext::Mark;
  using Node = CallTree::Node;

  // Places in the tree's texts, made when first needed.
  struct Name {
    uint32_t as_work = 0;
    uint32_t as_inputs = 0;
    uint32_t as_frame = 0;
    uint32_t as_modules = 0;
    uint8_t element_bytes = 0;
    std::optional<Kind> slice_kind;
    std::optional<Kind> frame_kind;  // for slices of that kind; empty if they are no frames
  };

  Mark mark_of(Row row) const;
  bool change_mark(Row row, auto change);
  std::optional<uint32_t> node_of(Row row) const;
  const Name& work_named(StringId name);
  const Name& frame_of(Row row);
  uint32_t inputs_of(Row row);
  uint32_t modules_of(Row backward);
  uint32_t enter_own_operator(uint32_t parent, Row work);
  uint32_t visit(Row innermost, uint32_t top = CallTree::kRoot, int64_t since = INT64_MIN);
  const StepMark* serving_step_at(Row row) const;
  uint32_t enter(uint32_t parent, Row row);
  void count_direct_call(Row origin);

  TreeContext& context_;
  const Partition& partition_;
  const Slices& slices_;
  uint32_t number_;
  AncestorSearch operators_;
  AncestorSearch modules_;
  TreeIndex tree_;
  std::vector<Name> names_;
  std::unordered_map<Row, uint32_t> others_slices_;  // the nodes of those that another part has claimed
  std::vector<Row> unvisited_;
  Row last_origin_ = kNoRow;
};

}  // namespace accelscope
