#pragma once

#include <vector>

#include "profile/model/partition.h"

// Profilers drop kernels without a word: when device tracing fails, when their buffers fill, and in graphs.
namespace accelscope {

// The launch calls whose kernels ran and were not recorded, in order of time. Empty if they are too few to be
// told from launches that failed and graphs that were empty.
std::vector<Row> launches_of_lost_kernels(const Partition& partition);

// Raises missing-device-work if kernels were lost, unless the format's reader has already raised it.
void check_for_lost_kernels(const Partition& partition, ProblemLog& problems);

}  // namespace accelscope
