#include <fmt/core.h>
#include "analysis/findings/findings.h"
#include "analysis/findings/sighting.h"

namespace accelscope {

std::optional<Finding> find_sync_stall(const Report& report) {
  const auto seen = Sighting::of(report, Symptom::synchronisation);
  if (!seen) return std::nullopt;
  return seen->finding(
      "sync-stall",
      fmt::format("{} idles for {} after the host has waited for it and let its queue run dry.{}",
                  seen->who(), seen->cost(), seen->host_activities()),
      "Keep synchronising calls and blocking copies (in PyTorch also .item(), .cpu() and printing) out of "
      "the step, or make them once in many steps.");
}

}  // namespace accelscope
