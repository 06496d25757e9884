#include "analysis/comparison.h"

#include <fmt/core.h>
#include <cmath>
#include <numeric>

#include "analysis/short_name.h"
#include "base/statistics.h"
#include "model/machine_lanes.h"

namespace accelscope {
namespace {

using Change = Comparison::Change;

struct Amount {
  double calls = 0;
  double ns = 0;
  std::optional<double> variance_of_mean;  // of one call's duration
};

using Amounts = std::map<std::string, Amount>;

// The lengths of a run's steps, each the mean over its devices, by phase and batch size.
using StepLengths = std::map<std::string, std::vector<double>>;

// One run, ready to compare.
struct ComparedRun {
  double units = 0;  // device steps, or devices
  double length = 0;
  Amounts categories;
  Amounts idle_causes;
  Amounts families;
  Amounts kernels;
  StepLengths steps;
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

// Where the host keeps pace with the device, its markers time the steps. Their spans on the device can
// overlap.
StepLengths step_lengths(const Report& report, int64_t device_span) {
  int64_t marked = 0;
  for (const Summary::Step& step : report.steps)
    marked = saturating_add(marked, step.device == kHost ? 0 : step.marked.length());
  const bool keeps_pace = marked >= device_span - (device_span / 10);
  std::map<std::pair<std::string, int64_t>, std::pair<double, double>> sums;
  for (const Summary::Step& step : report.steps) {
    if (step.device == kHost) continue;
    auto& [sum, count] =
        sums[{step.phase == Phase::none ? "" : fmt::format("{}, batch {}", name_of(step.phase), step.batch),
              step.number}];
    sum += static_cast<double>(keeps_pace ? step.marked.length() : step.length());
    ++count;
  }
  StepLengths lengths;
  for (const auto& [key, sum] : sums) lengths[key.first].push_back(sum.first / sum.second);
  return lengths;
}

// It is taken to hold `work` times the work of the run that it is compared with.
ComparedRun prepare_run(const Report& report, bool by_step, double work = 1) {
  ComparedRun run{work * static_cast<double>(report.devices.size())};
  Breakdown time;
  for (const Summary::Device& device : report.devices) time += device.time;
  int64_t length = time.span;
  if (by_step) {
    int64_t marked = 0;
    run.units = 0;
    for (const Summary::Step& step : report.steps) {
      run.units += step.device == kHost ? 0 : 1;
      marked = saturating_add(marked, step.device == kHost ? 0 : step.marked.length());
    }
    length = std::max(length, marked);
    run.steps = step_lengths(report, time.span);
  }
  const auto mean = [&](int64_t sum) { return static_cast<double>(sum) / run.units; };
  run.length = mean(length);
  run.categories = {{"compute", {1, mean(time.compute)}},
                    {"exposed communication", {1, mean(time.exposed_communication)}},
                    {"exposed copy", {1, mean(time.exposed_copy)}},
                    {"idle", {1, mean(time.idle)}}};
  if (by_step) run.categories["before or after the device's work"] = {1, mean(length - time.span)};
  for (const Summary::Device& device : report.devices) {
    for (size_t cause = 0; cause < kIdleCauses.size(); ++cause) {
      Amount& amount = run.idle_causes[std::string(kIdleCauses[cause])];
      amount = {1, amount.ns + mean(device.symptoms.tallies[cause].total)};
    }
  }
  run.families = amounts_of(report.attribution.families, run.units);
  for (const auto& list : {with_collectives_joined(report.kernels), report.copies}) {
    for (const auto& [name, kind, durations] : list) {
      // Ascend numbers its collectives anew in each run.
      Amount& amount = run.kernels[name.starts_with("hcom_") ? short_name(name) : name];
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
  const double per_call = (after.ns / after.calls) - (before.ns / before.calls);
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

// Pulls stray steps in to five median absolute deviations.
std::vector<double> without_strays(std::vector<double> lengths) {
  const double usual = median_of(lengths);
  std::vector<double> deviations = lengths;
  for (double& deviation : deviations) deviation = std::abs(deviation - usual);
  const double reach = 5 * median_of(deviations);
  for (double& length : lengths) length = std::clamp(length, usual - reach, usual + reach);
  return lengths;
}

// The mean step of both runs at one mix of phases, with Welch's interval for their difference.
struct StepEstimate {
  std::array<double, 2> means{};
  std::optional<double> noise;

  bool is_noise() const { return noise && std::abs(means[1] - means[0]) <= *noise; }
};

StepEstimate estimate_steps(const StepLengths& before, const StepLengths& after, bool is_robust) {
  StepEstimate estimate;
  double steps = 0;
  for (const auto& [phase, lengths] : before)
    steps += after.contains(phase) ? static_cast<double>(lengths.size()) : 0;
  double variance = 0;
  double shares = 0;
  std::array<bool, 2> has_spread{};
  for (const auto& [phase, old_lengths] : before) {
    for (size_t run = 0; run < 2 && after.contains(phase); ++run) {
      const std::vector<double>& given = run == 0 ? old_lengths : after.at(phase);
      const std::vector<double> lengths = is_robust ? without_strays(given) : given;
      const double weight = static_cast<double>(old_lengths.size()) / steps;
      const double mean = mean_of(lengths);
      estimate.means.at(run) += weight * mean;
      if (lengths.size() < 2) continue;
      has_spread.at(run) = true;
      const auto count = static_cast<double>(lengths.size());
      double squares = 0;
      for (const double length : lengths) squares += (length - mean) * (length - mean);
      const double of_mean = weight * weight * squares / (count - 1) / count;
      variance += of_mean;
      shares += of_mean * of_mean / (count - 1);
    }
  }
  if (!has_spread[0] || !has_spread[1]) return estimate;
  // Student's t at 97.5%, by degrees of freedom; past these, 1.96 + 2.6 / df is within 0.5%.
  constexpr std::array kQuantiles{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31};
  const double freedom = shares == 0 ? 1 : std::max(1.0, std::round(variance * variance / shares));
  const double quantile =
      freedom <= kQuantiles.size() ? kQuantiles.at(static_cast<size_t>(freedom) - 1) : 1.96 + (2.6 / freedom);
  estimate.noise = quantile * std::sqrt(variance);
  return estimate;
}

void compare_steps(const StepLengths& before, const StepLengths& after, Comparison& result) {
  std::array<Amounts, 2> phases;
  for (const auto& [run, steps, count] :
       {std::tuple{0, &before, &result.before_steps}, {1, &after, &result.after_steps}}) {
    for (const auto& [phase, lengths] : *steps) {
      *count += std::ssize(lengths);
      if (!phase.empty()) phases.at(run)[phase] = {1, mean_of(lengths)};
    }
  }
  result.phases = changes_between(phases[0], phases[1]);
  if (std::ranges::none_of(before, [&](const auto& phase) { return after.contains(phase.first); })) return;
  const StepEstimate plain = estimate_steps(before, after, false);
  const StepEstimate robust = estimate_steps(before, after, true);
  // One stray step must not hide that all the others changed.
  result.is_noise = plain.is_noise() && robust.is_noise();
  if (const auto noise = plain.is_noise() == result.is_noise ? plain.noise : robust.noise)
    result.noise_ns = std::llround(*noise);
  if (result.phases.empty()) return;
  result.before_ns = std::llround(plain.means[0]);
  result.after_ns = std::llround(plain.means[1]);
}

void weigh_shared_kernels(std::span<const Change> kernels, Comparison& result) {
  constexpr size_t kFewestToJudge = 3;
  std::vector<double> ratios;
  double all_ns = 0;
  double shared_ns = 0;
  for (const Change& kernel : kernels) {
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
}

std::string hardware_change(const Report& before, const Report& after) {
  const std::string old_name = before.hardware(before.devices.front());
  const std::string new_name = after.hardware(after.devices.front());
  return old_name.empty() || new_name.empty() || old_name == new_name
             ? ""
             : fmt::format("{} to {}", old_name, new_name);
}

std::vector<Comparison::LaneChange> recorded_lane_changes(const Report& before, const Report& after) {
  struct Both {
    std::array<std::vector<double>, 2> means;
    double peak = 0;
  };
  std::map<std::array<std::string, 3>, Both> lanes;
  for (const Report* report : {&before, &after}) {
    for (const Summary::Lane& lane : report->lanes) {
      if (!report->origin(lane.source).is_machine) continue;
      Both& both = lanes[{lane.group, lane.name, lane.unit}];
      both.means.at(report == &before ? 0 : 1).push_back(lane.mean);
      both.peak = std::max({both.peak, lane.max, lane.unit == machine_lane::kPercent ? 100.0 : 0});
    }
  }
  std::multimap<double, Comparison::LaneChange, std::greater<>> by_size;
  for (const auto& [key, both] : lanes) {
    if (both.means[0].empty() || both.means[1].empty() || both.peak == 0) continue;
    const Comparison::LaneChange change{key[0], key[1], key[2], mean_of(both.means[0]),
                                        mean_of(both.means[1])};
    if (change.after != change.before)
      by_size.emplace(std::abs(change.after - change.before) / both.peak, change);
  }
  std::vector<Comparison::LaneChange> changes;
  for (const auto& [size, change] : by_size) changes.push_back(change);
  return changes;
}

int64_t recorded_ns(const Report& report) {
  int64_t longest = 0;
  for (const Summary::Machine& machine : report.machines)
    longest = std::max(longest, machine.chosen.length());
  return longest;
}

Comparison compare_work(const Report& before, const Report& after) {
  constexpr double kSameWork = 0.05;
  const bool by_step = has_device_steps(before) && has_device_steps(after);
  Comparison result{.basis = by_step ? Comparison::Basis::step : Comparison::Basis::capture,
                    .hardware_change = hardware_change(before, after)};
  const ComparedRun old_run = prepare_run(before, by_step);
  ComparedRun new_run = prepare_run(after, by_step);
  weigh_shared_kernels(changes_between(old_run.kernels, new_run.kernels), result);
  if (!by_step && std::abs(result.work_ratio - 1) > kSameWork) {
    result.basis = Comparison::Basis::work;
    new_run = prepare_run(after, by_step, result.work_ratio);
  }
  result.before_ns = std::llround(old_run.length);
  result.after_ns = std::llround(new_run.length);
  compare_steps(old_run.steps, new_run.steps, result);
  result.categories = changes_between(old_run.categories, new_run.categories);
  result.idle_causes = changes_between(old_run.idle_causes, new_run.idle_causes);
  result.families = changes_between(old_run.families, new_run.families);
  result.kernels = changes_between(old_run.kernels, new_run.kernels);
  const auto operators = result.shares_kernels ? &Attribution::operators : &Attribution::outer_operators;
  result.operators = changes_between(amounts_of(before.attribution.*operators, old_run.units),
                                     amounts_of(after.attribution.*operators, new_run.units));
  return result;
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
  Comparison result = before.devices.empty() ? Comparison{.basis = Comparison::Basis::recording,
                                                          .before_ns = recorded_ns(before),
                                                          .after_ns = recorded_ns(after)}
                                             : compare_work(before, after);
  result.counters = recorded_lane_changes(before, after);
  result.problems = before.problems;
  result.problems.insert(result.problems.end(), after.problems.begin(), after.problems.end());
  return result;
}

}  // namespace accelscope
