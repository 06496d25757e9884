#include <fmt/core.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"

namespace accelscope {

std::optional<Finding> find_unexplained_idle(const Report& report) {
  const auto seen = Sighting::of(report, Symptom::unexplained, 50);
  if (!seen) return std::nullopt;
  return seen->finding(
      "unexplained-idle",
      fmt::format("{} idles for {}, and the profile does not show why.{}", seen->who(), seen->cost(),
                  seen->host_activities()),
      "Profile the host side too, over whole steps, and check that no other process uses the device.");
}

}  // namespace accelscope
