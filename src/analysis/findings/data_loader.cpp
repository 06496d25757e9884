#include <fmt/core.h>
#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"
#include "base/units.h"

namespace accelscope {

std::optional<Finding> find_data_loader(const Report& report) {
  const auto seen = Sighting::of(report, Symptom::data_loader);
  if (!seen) return std::nullopt;
  return seen->finding(
      "data-loader",
      fmt::format("{} idles for {} while the host waits for the data loader; the longest wait is {}.",
                  seen->who(), seen->cost(), format_duration(seen->tally().worst)),
      "Load ahead in other processes: raise the DataLoader's num_workers and prefetch_factor.");
}

}  // namespace accelscope
