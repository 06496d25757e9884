#include <fmt/core.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"
#include "analysis/findings/strained.h"

namespace accelscope {

std::optional<Finding> find_saturated_disk(const Report& report) {
  const auto seen = Strained::of(report, {Strain::Cause::disk}, kSmallestLossPercent);
  if (!seen) return std::nullopt;
  return seen->finding(
      "saturated-disk", fmt::format("{} loses up to {} waiting for a saturated disk.", seen->who, seen->cost),
      "The Disk Usage lanes show which disk, and the Command lanes whether the traffic is this job's. Read "
      "larger files ahead of time, write checkpoints in the background, or use a faster disk.");
}

}  // namespace accelscope
