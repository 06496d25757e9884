#pragma once

#include <vector>

#include "analysis/intervals.h"
#include "model/partition.h"

namespace accelscope {

// One way in which a recorded machine held its jobs back, over time.
struct Strain {
  enum class Cause : uint8_t { cpu_quota, swapping, disk, low_clock, power_cap, heat, hardware_slowdown };

  // `lost_ns` is spread evenly over the time.
  struct Stretch {
    Interval time;
    int64_t lost_ns;
  };

  struct Loss {
    int64_t ns = 0;
    Interval worst{};
  };

  Loss loss_in(Interval window) const;

  Cause cause;
  int32_t device;
  std::vector<Stretch> stretches;  // in order; near ones are joined to keep their number bounded
};

// From the lanes of model/machine_lanes.h.
std::vector<Strain> find_strains(const Partition& machine);

}  // namespace accelscope
