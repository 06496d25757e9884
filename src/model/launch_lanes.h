#pragma once

#include "model/draft.h"

namespace accelscope {

// Adds each device's launch delay and queue depth to the draft's lanes. The partition must have its flows.
void add_launch_lanes(const Partition& partition, Draft& draft);

}  // namespace accelscope
