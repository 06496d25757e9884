#include <fmt/core.h>

#include "analysis/findings/findings.h"
#include "base/units.h"

namespace accelscope {
namespace {

// Below a tenth of the span, hiding communication is seldom the first thing to fix.
bool is_affected(const Summary::Device& device) {
  return device.time.exposed_communication > 0 && device.time.exposed_communication >= device.time.span / 10;
}

// Captures differ in length, so ranks are compared by share.
double exposed_share(const Summary::Device& device) {
  return static_cast<double>(device.time.exposed_communication) / static_cast<double>(device.time.span);
}

}  // namespace

// One finding for the job: ranks wait for each other, so their exposed times do not add up.
std::vector<Finding> find_exposed_communication(const Report& report) {
  const Summary::Device* most = nullptr;
  const Summary::Device* least = nullptr;
  for (const Summary::Device& device : report.devices) {
    const int64_t exposed = device.time.exposed_communication;
    if (is_affected(device) && (most == nullptr || exposed > most->time.exposed_communication))
      most = &device;
    if (device.time.communication > 0 && (least == nullptr || exposed_share(device) < exposed_share(*least)))
      least = &device;
  }
  if (most == nullptr || least == nullptr) return {};

  const Breakdown& time = most->time;
  std::string message = fmt::format(
      "{} communicates for {} ({} of its span) with no compute running; {} of its communication is hidden.",
      report.device_title(most->source, most->device), format_duration(time.exposed_communication),
      format_percent(time.exposed_communication, time.span),
      format_percent(time.communication - time.exposed_communication, time.communication));
  if (const auto affected = std::ranges::count_if(report.devices, is_affected); affected > 1) {
    message +=
        fmt::format(" {} of {} devices lose a tenth or more this way.", affected, report.devices.size());
  }
  std::string advice =
      "Overlap collectives with compute (smaller gradient buckets, asynchronous or prefetched collectives), "
      "or "
      "send less (gradient accumulation, lower precision).";
  if (exposed_share(*least) < exposed_share(*most) / 2) {
    advice = fmt::format(
        "A collective's time includes waiting for the last rank, and {} is exposed for only {} of its span: "
        "look first "
        "at why "
        "it arrives late. {}",
        report.device_title(least->source, least->device),
        format_percent(least->time.exposed_communication, least->time.span), advice);
  }
  return {{"exposed-communication", most->source, most->device, time.exposed_communication, message, advice}};
}

}  // namespace accelscope
