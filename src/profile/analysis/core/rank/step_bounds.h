#pragma once

#include "profile/analysis/core/rank/steps.h"

namespace accelscope {

// When each of Partition::steps begins and ends. A profile with no steps gets one entry, for all of it.
//
// A step ends when its marker and all the work that it launched have ended, and it begins when the step
// before it ends. So the markers alone are no guide where the host runs ahead:
//
//   host    [ step 4 ][ step 5 ]
//   device  [ backlog    ][ work of 4   ][ work of 5   ]
//   bounds                |   step 4    ||   step 5    |
std::vector<Interval> find_step_bounds(const Partition& partition, const Launches& launches,
                                       const Steps& steps, std::span<const DeviceWork> devices);

// Whether no step was left out between the two. An export or a profiler's schedule can skip some.
inline bool is_next_step(int64_t before, int64_t number) { return before < number && before + 1 == number; }

// From the job's first slice on the host to the end of its last. The profiler's own ranges are left out.
std::optional<Interval> range_of_host(const Partition& partition);

}  // namespace accelscope
