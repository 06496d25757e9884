#include <fmt/core.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"
#include "analysis/findings/strained.h"
#include "model/machine_lanes.h"

namespace accelscope {

std::optional<Finding> find_cpu_quota(const Report& report) {
  const auto seen = Strained::of(report, {Strain::Cause::cpu_quota}, kSmallestLossPercent);
  if (!seen) return std::nullopt;
  std::string size;
  for (const Summary::Lane& lane : report.lanes) {
    if (lane.source == seen->machine && lane.name == machine_lane::kCpuLimit.name)
      size = fmt::format(" of {:.3g} core{}", lane.min / 100, lane.min == 100 ? "" : "s");
  }
  return seen->finding(
      "cpu-quota",
      fmt::format("{} loses up to {} while the job's threads are stopped for having used up a CPU quota{}.",
                  seen->who, seen->cost, size),
      "Raise the container's or the job's CPU limit, or fit the threads to it: OMP_NUM_THREADS and the "
      "DataLoader's num_workers.");
}

}  // namespace accelscope
