#include "analysis/findings/strained.h"

#include <fmt/core.h>

#include <set>

#include "analysis/findings/sighting.h"
#include "base/units.h"

namespace accelscope {
namespace {

Interval span_of(const Summary::Device& device) { return {device.start, device.start + device.time.span}; }

// Most profiles do not name their host. They are taken to be from a machine if no other was recorded then.
bool ran_on(const Report& report, const Summary::Device& device, const Summary::Machine& machine) {
  const auto was_recorded = [&](const Summary::Machine& one) {
    const Interval time = report.sources.at(one.source).time;
    return span_of(device).start < time.end && span_of(device).end > time.start;
  };
  if (!was_recorded(machine)) return false;
  const std::string host = report.text_fact(device.source, "host.name");
  const std::string recorded = report.text_fact(machine.source, "host.name");
  if (!host.empty() && !recorded.empty()) return host == recorded;
  return std::ranges::count_if(report.machines, was_recorded) == 1;
}

// CUDA numbers only the visible GPUs, so numbers are trusted only where a profile gives no UUID.
bool is_same_device(const Report& report, const Summary::Device& device, int64_t machine, int32_t number) {
  const std::string uuid = report.text_fact(device.source, fmt::format("device.{}.uuid", device.device));
  return uuid.empty() ? device.device == number
                      : uuid == report.text_fact(machine, fmt::format("device.{}.uuid", number));
}

class StrainSearch {
 public:
  StrainSearch(const Report& report, std::span<const Strain::Cause> causes, int64_t percent)
      : report_(report), causes_(causes), percent_(percent) {}

  std::optional<Strained> run() && {
    for (const Summary::Machine& machine : report_.machines) {
      std::set<int32_t> strained;
      for (const Strain& strain : machine.strains) {
        if (std::ranges::count(causes_, strain.cause) > 0) strained.insert(strain.device);
      }
      for (const int32_t number : strained) look_at(machine, number);
    }
    return std::move(costliest_);
  }

 private:
  void look_at(const Summary::Machine& machine, int32_t number) {
    std::optional<Interval> job;
    bool has_user = false;
    for (const Summary::Device& device : report_.devices) {
      if (!ran_on(report_, device, machine)) continue;
      extend(job, span_of(device));
      if (number != kHost && !is_same_device(report_, device, machine.source, number)) continue;
      has_user = true;
      // The host can cost a device no more than it idles, and a clock no more than it computes.
      consider(machine, number, span_of(device), number == kHost ? device.time.idle : device.time.compute,
               &device);
    }
    // A job that names its GPUs did not use this one.
    const auto names_gpus = [&](const Summary::Device& device) {
      return ran_on(report_, device, machine) &&
             !report_.text_fact(device.source, fmt::format("device.{}.uuid", device.device)).empty();
    };
    if (!has_user && std::ranges::none_of(report_.devices, names_gpus))
      consider(machine, number, job.value_or(machine.chosen), INT64_MAX, nullptr);
  }

  void consider(const Summary::Machine& machine, int32_t number, Interval time, int64_t most_ns,
                const Summary::Device* device) {
    Strained found{.machine = machine.source, .source = machine.source, .device = number};
    int64_t total = 0;
    for (const Strain& strain : machine.strains) {
      if (strain.device != number || std::ranges::count(causes_, strain.cause) == 0) continue;
      const Strain::Loss loss = strain.loss_in(time);
      total += loss.ns;
      if (loss.ns > found.loss.ns) std::tie(found.cause, found.loss) = std::pair(strain.cause, loss);
    }
    found.loss.ns = std::min(total, most_ns);
    if (!is_worth_a_finding(found.loss.ns, time.length(), percent_) ||
        (costliest_ && costliest_->loss.ns >= found.loss.ns))
      return;
    if (device != nullptr) std::tie(found.source, found.device) = std::pair(device->source, device->device);
    found.who = report_.device_title(found.source, found.device);
    found.cost = fmt::format("{} ({} of {})", format_duration(found.loss.ns),
                             format_percent(found.loss.ns, time.length()),
                             device != nullptr ? "its span" : "the time");
    costliest_ = std::move(found);
  }

  const Report& report_;
  std::span<const Strain::Cause> causes_;
  int64_t percent_;
  std::optional<Strained> costliest_;
};

}  // namespace

std::optional<Strained> Strained::of(const Report& report, std::initializer_list<Strain::Cause> causes,
                                     int64_t percent) {
  return StrainSearch(report, causes, percent).run();
}

Finding Strained::finding(std::string kind, std::string message, std::string advice) const {
  return {std::move(kind), source, device, loss.ns, std::move(message), std::move(advice), loss.worst};
}

}  // namespace accelscope
