#pragma once

#include <string>
#include <vector>

#include "profile/analysis/core/rank/breakdown.h"
#include "profile/analysis/core/rank/launches.h"
#include "profile/model/by_string.h"
#include "profile/model/names/family.h"

namespace accelscope {

// Device work under the host's stacks that launched it. Equal stacks are one branch.
struct CallTree {
  static constexpr uint32_t kRoot = 0;

  // Past this, a partition's further stacks end at the deepest frame that is known.
  static constexpr size_t kMostNodes = 500'000;

  struct Node {
    // These tell it from its siblings. Text is a place in `texts`.
    uint32_t parent = kRoot;
    uint32_t name = 0;
    uint32_t inputs = 0;  // Inputs::joined
    uint32_t modules =
        0;  // a line each: those around a backward operator's forward one, or modules_in_scope()
    Kind kind = Kind::other;  // leaves are work; `call` is a graph launch
    Family family = Family::other;

    // So do these in one rank's tree. Merging drops them.
    uint8_t element_bytes = 0;  // of a leaf, if its kernel's name shows that
    bool is_outside_steps = false;
    int32_t device = kHost;  // of a leaf, unless its summary is too old to say
    uint32_t variant = 0;    // a graph's signature, or the place of work in its graph; see graphs.h
    int32_t batch = 0;       // of a graph that decodes

    int64_t calls = 0;         // with work below them
    int64_t direct_calls = 0;  // of an operator, with work that is under no deeper one
    int64_t ns = 0;            // of a leaf
    int64_t trimmed_ns = 0;    // what --from and --to cut off that; merging drops it
    int64_t longest_ns = -1;
    int64_t longest_slice = 0;  // a row, until decode_summary() makes it an id

    // Of equals it takes the lowest id, so that the order of merging does not matter.
    void note_longest(int64_t length, int64_t slice) {
      if (std::pair(length, -slice) <= std::pair(longest_ns, -longest_slice)) return;
      longest_ns = length;
      longest_slice = slice;
    }

    // Takes in the calls and the time of the same node in another tree.
    void add(const Node& other);

    void fields(auto& f) {
      f(1, parent)(2, name)(3, inputs)(4, modules)(5, kind)(6, family)(7, calls)(8, direct_calls)(9, ns)(
          10, longest_ns)(11, longest_slice)(12, element_bytes)(13, is_outside_steps)(14, device)(
          15, variant)(16, batch)(17, trimmed_ns);
    }
  };

  std::string_view name_of(const Node& node) const { return texts[node.name]; }

  bool is_consistent() const;
  void fields(auto& f) { f(1, texts)(2, nodes); }

  std::vector<std::string> texts{""};
  std::vector<Node> nodes{Node{}};  // parents before children
};

// The family of each piece of device work. Several threads may ask at once.
class WorkFamilies {
 public:
  explicit WorkFamilies(const Partition& partition)
      : slices_(partition.slices), of_kernel_(partition.strings, family_of_kernel) {}

  Family operator[](Row work) const {
    if (slices_.kind[work] == Kind::compute) return of_kernel_[slices_.name[work]];
    return slices_.kind[work] == Kind::copy ? Family::copy : Family::communication;
  }

 private:
  const Slices& slices_;
  SharedByString<Family> of_kernel_;
};

enum class Shapes : uint8_t { apart, pooled };
CallTree merge_trees(std::span<const CallTree> trees, Shapes shapes);

}  // namespace accelscope
