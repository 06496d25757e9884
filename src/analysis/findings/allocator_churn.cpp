#include <fmt/core.h>
#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"
#include "base/units.h"

namespace accelscope {

std::optional<Finding> find_allocator_churn(const Report& report) {
  const auto seen = Sighting::of(report, Symptom::allocator);
  if (!seen) return std::nullopt;
  return seen->finding(
      "allocator-churn",
      fmt::format("{} idles for {} while the host has the driver allocate or free device memory, in {}.",
                  seen->who(), seen->cost(), counted(seen->tally().count, "gap")),
      "Let the caching allocator keep its blocks: drop empty_cache() calls, and set expandable_segments:True "
      "if sizes vary.");
}

}  // namespace accelscope
