#include "analysis/comparison.h"

#include <fmt/core.h>
#include <cmath>
#include <numeric>

#include "analysis/step_groups.h"

namespace accelscope {
namespace {

using Change = Comparison::Change;

struct Amount {
  double calls = 0;
  double ns = 0;
  std::optional<double> variance_of_mean;  // of one call's duration
};

using Amounts = std::map<std::string, Amount>;

// One run, ready to compare.
struct ComparedRun {
  double units = 0;  // device steps, or devices
  Amounts categories;
  Amounts phases;
  Amounts families;
  Amounts kernels;
  std::vector<double> step_lengths;  // each the mean over the devices
  double length = 0;
};

// The spread is that of the middle two thirds, which one stray call does not move.
std::optional<double> variance_of_mean(const Durations& durations) {
  if (durations.count() < 3) return std::nullopt;
  const auto spread = static_cast<double>(durations.quantile(0.84) - durations.quantile(0.16)) / 2;
  return spread * spread / static_cast<double>(durations.count());
}

Amounts amounts_of(const Attribution::ByName& shares, double units) {
  Amounts amounts;
  for (const auto& [name, share] : shares) {
    const int64_t calls = share.calls > 0 ? share.calls : share.kernels;
    if (share.self_ns > 0)
      amounts[name] = {static_cast<double>(calls) / units, static_cast<double>(share.self_ns) / units};
  }
  return amounts;
}

ComparedRun prepare_run(const Report& report, bool by_step) {
  ComparedRun run;
  Breakdown time;
  if (by_step) {
    std::map<int64_t, std::pair<double, double>> by_number;
    for (const Summary::Step& step : report.steps) {
      if (step.device == kHost) continue;
      time += step.time;
      ++run.units;
      run.length += static_cast<double>(step.length());
      by_number[step.number].first += static_cast<double>(step.length());
      ++by_number[step.number].second;
    }
    for (const auto& [number, sum] : by_number) run.step_lengths.push_back(sum.first / sum.second);
    for (const auto& [key, group] : group_steps(report.steps)) {
      if (key.first == Phase::none) continue;
      run.phases[fmt::format("{}, batch {}", name_of(key.first), key.second)] = {
          1, static_cast<double>(group.lengths.mean()), variance_of_mean(group.lengths)};
    }
  } else {
    for (const Summary::Device& device : report.devices) time += device.time;
    run.units = static_cast<double>(report.devices.size());
    run.length = static_cast<double>(time.span);
  }
  const auto mean = [&](int64_t sum) { return static_cast<double>(sum) / run.units; };
  run.length /= run.units;
  run.categories = {{"compute", {1, mean(time.compute)}},
                    {"exposed communication", {1, mean(time.exposed_communication)}},
                    {"exposed copy", {1, mean(time.exposed_copy)}},
                    {"idle", {1, mean(time.idle)}}};
  if (by_step) run.categories["before or after the device's work"] = {1, run.length - mean(time.span)};
  run.families = amounts_of(report.attribution.families, run.units);
  for (const auto& list : {with_collectives_joined(report.kernels), report.copies}) {
    for (const auto& [name, kind, durations] : list) {
      Amount& amount = run.kernels[name];
      amount = {amount.calls + mean(durations.count()), amount.ns + mean(durations.total()),
                variance_of_mean(durations)};
    }
  }
  return run;
}

Change change_between(const std::string& name, const Amount& before, const Amount& after) {
  Change change{name, std::llround(before.ns), std::llround(after.ns), before.calls, after.calls};
  if (before.calls == 0 || after.calls == 0) {
    change.is_noise = false;
    return change;
  }
  const double per_call = after.ns / after.calls - before.ns / before.calls;
  const bool has_same_calls = std::abs(after.calls - before.calls) <= 1e-9 * before.calls;
  change.from_time_per_call_ns = has_same_calls ? change.delta_ns() : std::llround(per_call * after.calls);
  if (!has_same_calls) {
    change.is_noise = false;
  } else if (before.variance_of_mean && after.variance_of_mean) {
    change.is_noise = std::abs(per_call) <= 2 * std::sqrt(*before.variance_of_mean + *after.variance_of_mean);
  }
  return change;
}

void sort_by_size(std::vector<Change>& changes) {
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& change) { return std::abs(change.delta_ns()); });
}

std::vector<Change> changes_between(const Amounts& before, const Amounts& after) {
  std::vector<Change> changes;
  for (const auto& [name, amount] : before)
    changes.push_back(change_between(name, amount, after.contains(name) ? after.at(name) : Amount{}));
  for (const auto& [name, amount] : after) {
    if (!before.contains(name)) changes.push_back(change_between(name, {}, amount));
  }
  sort_by_size(changes);
  return changes;
}

// Welch's interval for the difference of two means.
std::optional<int64_t> noise_between(std::span<const double> before, std::span<const double> after) {
  if (before.size() < 2 || after.size() < 2) return std::nullopt;
  double variance = 0;
  double shares = 0;
  for (const std::span<const double> lengths : {before, after}) {
    const auto count = static_cast<double>(lengths.size());
    const double mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / count;
    double squares = 0;
    for (const double length : lengths) squares += (length - mean) * (length - mean);
    const double of_mean = squares / (count - 1) / count;
    variance += of_mean;
    shares += of_mean * of_mean / (count - 1);
  }
  if (variance == 0) return 0;
  // Student's t at 97.5%, by degrees of freedom; past these, 1.96 + 2.6 / df is within 0.5%.
  constexpr std::array kQuantiles{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31};
  const double freedom = std::max(1.0, std::round(variance * variance / shares));
  const double quantile =
      freedom <= kQuantiles.size() ? kQuantiles.at(static_cast<size_t>(freedom) - 1) : 1.96 + 2.6 / freedom;
  return std::llround(quantile * std::sqrt(variance));
}

void weigh_shared_kernels(Comparison& result) {
  constexpr size_t kFewestToJudge = 3;
  constexpr double kSameWork = 0.05;
  std::vector<double> ratios;
  double all_ns = 0;
  double shared_ns = 0;
  for (const Change& kernel : result.kernels) {
    const double both = static_cast<double>(kernel.before_ns) + static_cast<double>(kernel.after_ns);
    all_ns += both;
    if (kernel.before_calls == 0 || kernel.after_calls == 0) continue;
    ratios.push_back(kernel.after_calls / kernel.before_calls);
    shared_ns += both;
  }
  result.shares_kernels = shared_ns >= all_ns / 4;
  if (ratios.size() < kFewestToJudge || !result.shares_kernels) return;
  std::ranges::sort(ratios);
  result.work_ratio = ratios[ratios.size() / 2];
  if (result.basis == Comparison::Basis::step || std::abs(result.work_ratio - 1) <= kSameWork) return;
  result.basis = Comparison::Basis::work;
  const auto scaled = [&](int64_t ns) { return std::llround(static_cast<double>(ns) / result.work_ratio); };
  result.after_ns = scaled(result.after_ns);
  for (Change& category : result.categories) {
    category.after_ns = scaled(category.after_ns);
    category.from_time_per_call_ns = category.delta_ns();
  }
  sort_by_size(result.categories);
}

}  // namespace

double Comparison::percent() const {
  return 100 * static_cast<double>(after_ns - before_ns) /
         static_cast<double>(std::max<int64_t>(before_ns, 1));
}

bool has_device_steps(const Report& report) {
  return std::ranges::any_of(report.steps, [](const Summary::Step& step) { return step.device != kHost; });
}

Comparison compare(const Report& before, const Report& after) {
  const bool by_step = has_device_steps(before) && has_device_steps(after);
  const ComparedRun old_run = prepare_run(before, by_step);
  const ComparedRun new_run = prepare_run(after, by_step);
  Comparison result{.basis = by_step ? Comparison::Basis::step : Comparison::Basis::capture,
                    .before_steps = std::ssize(old_run.step_lengths),
                    .after_steps = std::ssize(new_run.step_lengths),
                    .before_ns = std::llround(old_run.length),
                    .after_ns = std::llround(new_run.length),
                    .noise_ns = noise_between(old_run.step_lengths, new_run.step_lengths),
                    .categories = changes_between(old_run.categories, new_run.categories),
                    .phases = changes_between(old_run.phases, new_run.phases),
                    .families = changes_between(old_run.families, new_run.families),
                    .kernels = changes_between(old_run.kernels, new_run.kernels)};
  weigh_shared_kernels(result);
  const auto operators = result.shares_kernels ? &Attribution::operators : &Attribution::outer_operators;
  result.operators = changes_between(amounts_of(before.attribution.*operators, old_run.units),
                                     amounts_of(after.attribution.*operators, new_run.units));
  return result;
}

}  // namespace accelscope
