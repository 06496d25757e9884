#pragma once

#include "analysis/summary.h"

namespace accelscope {

// The measured lanes within `window`. If it is the user's, the last sample holds until its end.
std::vector<Summary::Lane> summarise_lanes(const Partition& partition, Interval window, bool is_chosen);

}  // namespace accelscope
