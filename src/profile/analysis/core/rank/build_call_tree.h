#pragma once

#include "profile/analysis/core/rank/call_tree.h"
#include "profile/analysis/core/rank/steps.h"

namespace accelscope {

struct TreeInput {
  int32_t device;
  std::span<const Work> work;  // clipped to the window
};

// `leaves` gets the leaf of each device slice, or the root if it is in none of the inputs.
CallTree build_call_tree(const Partition& partition, const Launches& launches, const Steps& steps,
                         Interval window, std::span<const TreeInput> inputs, Buffer<uint32_t>& leaves);

// Each graph that the rank captures is a child of the root, and its launches are leaves, in their order. A
// leaf has the kernel's name if the launch says it.
std::optional<CallTree> tree_of_captures(const Partition& partition, const Launches& launches);

}  // namespace accelscope
