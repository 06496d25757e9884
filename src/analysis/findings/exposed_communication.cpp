#include <fmt/core.h>
#include "analysis/findings/findings.h"
#include "analysis/traffic.h"
#include "base/units.h"

namespace accelscope {
namespace {

// Waiting for other ranks is theirs to fix: no overlap or faster link removes it.
int64_t exposed_transfer(const Report& report, const Summary::Device& device) {
  return std::max<int64_t>(0, device.time.exposed_communication - report.waiting_of(device).wait_ns);
}

const Matching::Call* longest_transfer(const Report& report, const Summary::Device& device) {
  const Matching::Call* longest = nullptr;
  for (const Matching::Call& call : report.matching.calls) {
    const bool is_own = call.owner->source == device.source && call.owner->device == device.device;
    if (is_own && (longest == nullptr || call.transfer() > longest->transfer())) longest = &call;
  }
  return longest;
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

  const Matching::Call* longest = longest_transfer(report, *most);
  const bool lacks_ranks = longest == nullptr || GroupSizes(report).lacks_ranks(*longest);
  Finding finding{
      "exposed-communication",
      most->source,
      most->device,
      cost,
      fmt::format("{} communicates for {} ({} of its span) with no compute running, {}.",
                  report.device_title(*most), format_duration(cost), format_percent(cost, most->time.span),
                  lacks_ranks ? "waits for ranks that are not among the inputs included"
                              : "not counting its waits for other ranks"),
      lacks_ranks ? "Add all ranks' profiles to see whether one is late. If none is, overlap collectives "
                    "with compute."
                  : "Overlap collectives with compute: smaller gradient buckets, asynchronous or prefetched "
                    "collectives."};
  if (affected > 1)
    finding.message += fmt::format(" {} of {} devices are affected.", affected, report.devices.size());
  if (longest != nullptr)
    std::tie(finding.time, finding.slice) = std::pair(longest->call->time, longest->call->slice);
  return finding;
}

}  // namespace accelscope
