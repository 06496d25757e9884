#pragma once

#include <vector>

#include "profile/model/draft.h"
#include "profile/model/partition.h"

namespace accelscope {

// Where a draft's rows and tracks ended up in the partition.
struct Placement {
  static constexpr uint32_t kEmptyTrack = UINT32_MAX;

  Buffer<Row> row;
  std::vector<uint32_t> track;
};

// Turns the draft's correlations and flow points into flows, consuming them. The slices must already be
// nested.
Buffer<Flow> link_slices(Draft& draft, const Placement& placement, const Partition& partition);

}  // namespace accelscope
