#include <fmt/core.h>
#include "analysis/findings/findings.h"
#include "base/units.h"

namespace accelscope {
namespace {

// Waiting for other ranks is theirs to fix: no overlap or faster link removes it.
int64_t exposed_transfer(const Report& report, const Summary::Device& device) {
  return std::max<int64_t>(0, device.time.exposed_communication - report.waiting_of(device).wait_ns);
}

void add_longest_transfer(const Report& report, Finding& finding) {
  int64_t longest = -1;
  for (const Matching::Call& call : report.matching.calls) {
    if (call.owner->source != finding.source || call.owner->device != finding.device ||
        call.transfer() <= longest)
      continue;
    longest = call.transfer();
    finding.time = call.call->time;
    finding.slice = call.call->slice;
  }
}

}  // namespace

std::optional<Finding> find_exposed_communication(const Report& report) {
  const Summary::Device* most = nullptr;
  int64_t cost = 0;
  int64_t affected = 0;
  for (const Summary::Device& device : report.devices) {
    // Below a tenth of the span, hiding communication is seldom the first thing to fix.
    const int64_t lost = exposed_transfer(report, device);
    if (lost == 0 || lost < device.time.span / 10) continue;
    ++affected;
    if (lost > std::exchange(cost, std::max(cost, lost))) most = &device;
  }
  if (most == nullptr) return std::nullopt;

  const Breakdown& time = most->time;
  std::string message =
      fmt::format("{} communicates for {} ({} of its span) with no compute running, {}.",
                  report.device_title(*most), format_duration(cost), format_percent(cost, time.span),
                  report.waiting_of(*most).calls > 0 ? "not counting its waits for other ranks"
                                                     : "waits for other ranks included");
  if (affected > 1)
    message += fmt::format(" {} of {} devices are affected.", affected, report.devices.size());
  Finding finding{
      "exposed-communication",
      most->source,
      most->device,
      cost,
      message,
      "Overlap collectives with compute: smaller gradient buckets, asynchronous or prefetched collectives."};
  add_longest_transfer(report, finding);
  return finding;
}

}  // namespace accelscope
