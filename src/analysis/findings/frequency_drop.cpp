#include <fmt/core.h>
#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"

namespace accelscope {

std::optional<Finding> find_frequency_drop(const Report& report) {
  const auto seen = Sighting::of(report, Symptom::low_frequency, 2);
  if (!seen) return std::nullopt;
  return seen->finding(
      "frequency-drop",
      fmt::format("{} loses about {} to a core clock below its highest while kernels run.", seen->who(),
                  seen->cost()),
      "Check the device's temperature and power limit (npu-smi info, nvidia-smi -q -d PERFORMANCE).");
}

}  // namespace accelscope
