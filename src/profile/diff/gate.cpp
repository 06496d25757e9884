#include "profile/diff/gate.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "profile/analysis/core/topic.h"

namespace accelscope {
namespace {

bool can_hide_time(const Problem& problem, int64_t kernels) {
  using namespace problem_kind;
  if (problem.kind == kTimeOutlier) return problem.count * 100 > kernels;
  if (problem.kind == kSkippedEvent) return !contains(problem.message, "counter sample");
  return is_one_of(problem.kind, {kUnreadableInput, kTruncated, kMissingDeviceWork, kDroppedRecords});
}

std::string lost_input(const Report& run) {
  int64_t kernels = 0;
  for (const Summary::Device& device : run.devices) kernels += device.kernels;
  for (const Problem& problem : run.problems) {
    if (can_hide_time(problem, kernels))
      return fmt::format("part of a run is missing ({} in {}). Copy or profile that run again.", problem.kind,
                         problem.file);
  }
  return "";
}

// The steps of one capture.
struct Capture {
  const Summary::Source* source;
  std::vector<const Summary::Step*> steps;
};

// Sorted by rank, and then by time.
std::vector<Capture> captures_with_steps(const Report& run) {
  std::map<int64_t, std::vector<const Summary::Step*>> by_source;
  for (const Summary::Step& step : run.steps) by_source[step.source].push_back(&step);
  std::vector<Capture> captures;
  for (auto& [source, steps] : by_source) {
    std::ranges::stable_sort(steps, {}, [](const Summary::Step* step) { return step->marked.start; });
    captures.push_back({&run.sources.at(source), std::move(steps)});
  }
  std::ranges::sort(captures, {}, [](const Capture& one) {
    return std::pair(one.source->origin.rank, one.source->time.start);
  });
  return captures;
}

// Finds final steps that the host finished while the device still worked on earlier steps, so that their work
// was never recorded. PyTorch opens one more marker as it stops; being far shorter, that one is ignored.
std::string steps_without_work(const Report& run) {
  for (const auto& [source, steps] : captures_with_steps(run)) {
    int64_t shortest_marker = INT64_MAX;
    const Summary::Step* lost = nullptr;
    for (const Summary::Step* step : steps) {
      if (step->device != kHost) {
        shortest_marker = std::min(shortest_marker, step->marked.length());
        lost = nullptr;
      } else if (lost == nullptr && step->length() == 0 && step->marked.length() >= shortest_marker / 2) {
        lost = step;
      }
    }
    if (lost != nullptr)
      return fmt::format(
          "{} has no device work from step {} on. Synchronise the device before the profiler stops, "
          "or choose earlier steps with --step.",
          source->origin.path, lost->number);
  }
  return "";
}

// Ranks should have about as many steps as each other. Serving steps, which have a phase, are exempt, because
// an engine's replicas each go at their own pace.
std::string unequal_ranks(const Report& run) {
  std::map<int64_t, std::set<int64_t>> numbers;
  for (const Summary::Step& step : run.steps) {
    if (step.phase == Phase::none && step.device != kHost)
      numbers[run.origin(step.source).rank].insert(step.number);
  }
  if (numbers.empty()) return "";
  const auto [fewest, most] =
      std::ranges::minmax_element(numbers, {}, [](const auto& rank) { return rank.second.size(); });
  if (fewest->second.size() + 1 >= most->second.size()) return "";
  return fmt::format(
      "in one run, rank {} has {} steps and rank {} only {}. Choose steps that all have with --step.",
      most->first, most->second.size(), fewest->first, fewest->second.size());
}

// A repeating profiler schedule gives several captures of one rank. A pause far longer than the skipped steps
// explain suggests two separate runs.
std::string captures_far_apart(const Report& run) {
  constexpr double kLongestPauseNs = 600e9;
  const std::vector<Capture> captures = captures_with_steps(run);
  for (size_t at = 1; at < captures.size(); ++at) {
    const auto& [earlier, earlier_steps] = captures[at - 1];
    const auto& [later, later_steps] = captures[at];
    if (earlier->origin.rank != later->origin.rank || earlier->origin.path == later->origin.path) continue;
    const auto skipped = static_cast<double>(later_steps.front()->number - earlier_steps.back()->number);
    const double step_ns =
        static_cast<double>(earlier->time.length()) / static_cast<double>(earlier_steps.size());
    if (static_cast<double>(later->time.start - earlier->time.end) >
        kLongestPauseNs + (10 * skipped * step_ns))
      return fmt::format(
          "{} ends long before {} begins, so they may be two runs. Give each run a folder of its own.",
          earlier->origin.path, later->origin.path);
  }
  return "";
}

std::string absent_ranks(const Report& run) {
  const auto problem = std::ranges::find(run.problems, problem_kind::kMissingRanks, &Problem::kind);
  return problem == run.problems.end() ? "" : fmt::format("in {}, {}.", problem->file, problem->message);
}

// The traces of two runs in one folder can look like two ranks.
std::string mixed_runs(const Report& run) {
  const Summary::Source* first_to_end = nullptr;
  const Summary::Source* last_to_start = nullptr;
  for (const Summary::Device& device : run.devices) {
    const Summary::Source& source = run.sources.at(device.source);
    if (source.is_summary || source.origin.run > 0 || run.waiting_of(device).calls > 0) continue;
    if (first_to_end == nullptr || source.time.end < first_to_end->time.end) first_to_end = &source;
    if (last_to_start == nullptr || source.time.start > last_to_start->time.start) last_to_start = &source;
  }
  if (first_to_end == nullptr || first_to_end->time.end >= last_to_start->time.start ||
      first_to_end->origin.path == last_to_start->origin.path)
    return "";
  return fmt::format("{} ends before {} begins, so they may be two runs. Give each run a folder of its own.",
                     first_to_end->origin.path, last_to_start->origin.path);
}

std::string ranks_with_work(const Report& run) {
  std::vector<int64_t> ranks;
  std::set<std::pair<int64_t, int32_t>> devices;
  for (const Summary::Device& device : run.devices) {
    ranks.push_back(run.origin(device.source).rank);
    if (run.origin(device.source).run == 0) devices.emplace(device.source, device.device);
  }
  const std::string text = "rank " + NumberSet::of(ranks).text();
  return devices.size() > std::set(ranks.begin(), ranks.end()).size()
             ? fmt::format("{} with {} devices", text, devices.size())
             : text;
}

bool marks_steps(const Report& run) {
  return std::ranges::any_of(run.sources, [](const auto& entry) { return !entry.second.steps.empty(); });
}

std::string step_numbers(const Report& run) {
  std::vector<int64_t> numbers;
  for (const Summary::Step& step : run.steps) numbers.push_back(step.number);
  return NumberSet::of(numbers).text();
}

}  // namespace

std::string why_not_comparable(const Report& before, const Report& after, const Selection& selection) {
  for (const auto check : {lost_input, steps_without_work, mixed_runs, captures_far_apart, unequal_ranks}) {
    for (const Report* run : {&before, &after}) {
      if (std::string doubt = check(*run); !doubt.empty()) return doubt;
    }
  }
  // Two runs of one device each are comparable whatever their rank numbers.
  if (before.devices.size() + after.devices.size() > 2 && ranks_with_work(before) != ranks_with_work(after))
    return fmt::format(
        "the first run has device work in {} and the second in {}. Add the missing profiles, or choose the "
        "same ranks with --rank.",
        ranks_with_work(before), ranks_with_work(after));
  if (std::string doubt = absent_ranks(after); !doubt.empty()) return doubt;
  // A profile without the host's launches leaves out the time before each step's first kernel.
  if (marks_steps(before) && marks_steps(after) && before.has_launches() != after.has_launches())
    return fmt::format(
        "the {} run has no launches on the host, so its steps leave out time that the other's include. "
        "Add its timeline or database, or profile both in the same way.",
        before.has_launches() ? "second" : "first");
  if (marks_steps(before) != marks_steps(after))
    return "only one of the runs marks steps. Profile both with a schedule, or name a marker with "
           "--step-name.";
  if (selection.steps && step_numbers(before) != step_numbers(after))
    return fmt::format(
        "the first run has step {} and the second {}. Choose steps that both have with --step.",
        step_numbers(before), step_numbers(after));
  return "";
}

bool is_slower_by(const Comparison& comparison, double limit_percent) {
  const auto cannot_tell = [&](const std::string& reason) {
    return Error(
        fmt::format("cannot tell whether the second run is over {}% slower: {}", limit_percent, reason));
  };
  if (std::isnan(limit_percent)) throw Error("the limit cannot be NaN. It takes a percentage, such as 3.");
  if (!comparison.doubt.empty()) throw cannot_tell(comparison.doubt);
  const double percent = comparison.percent();
  const bool is_over = percent > limit_percent;
  if (const auto whole = comparison.whole_capture_percent;
      whole && (*whole > limit_percent) != is_over &&
      (!is_over || comparison.basis == Comparison::Basis::work))
    throw cannot_tell(fmt::format(
        "it is {:+.1f}% {}, but {:+.1f}% for the whole capture. Profile with a schedule, or name a step's "
        "marker with --step-name.",
        percent,
        comparison.basis == Comparison::Basis::work ? "for the same number of calls" : "on the device",
        *whole));
  const double at_most = comparison.percent_at_most.value_or(percent);
  if (is_over ? comparison.is_noise : at_most > limit_percent)
    throw cannot_tell(fmt::format(
        "it is {:+.1f}%, but with {} and {} steps that differ so much it could be {}. Profile more steps, or "
        "leave out the warm-up with --step.",
        percent, comparison.before_steps, comparison.after_steps,
        is_over ? "noise" : fmt::format("{:+.1f}%", at_most)));
  return is_over;
}

std::vector<std::string> kinds_to_fail_on() {
  std::vector<std::string> kinds{"any"};
  for (const Topic& topic : topics()) {
    for (const FindingRule& rule : topic.findings) kinds.emplace_back(rule.kind);
  }
  return kinds;
}

std::vector<const Finding*> findings_among(const Report& report, std::span<const std::string> kinds) {
  const auto is_asked = [&](std::string_view kind) { return std::ranges::count(kinds, kind) > 0; };
  const std::vector<std::string> known = kinds_to_fail_on();
  for (const std::string& kind : kinds) {
    if (std::ranges::count(known, kind) == 0)
      throw Error(fmt::format("'{}' is no kind of finding. The kinds are {}.", kind, join(known, ", ")));
  }
  std::vector<const Finding*> found = report.findings_by_gain();
  std::erase_if(found, [&](const Finding* one) { return !is_asked("any") && !is_asked(one->kind); });
  if (!found.empty()) return found;

  const auto refuse_if = [](std::string_view kind, const std::string& doubt) {
    if (!doubt.empty())
      throw Error(fmt::format("cannot tell whether the profile has {} finding: {}", kind, doubt));
  };
  for (const auto check : {lost_input, steps_without_work, mixed_runs, absent_ranks})
    refuse_if("such a", check(report));
  if (is_asked("any")) refuse_if("any", lack_of_work(report));
  for (const Topic& topic : topics()) {
    for (const FindingRule& rule : topic.findings) {
      if (is_asked(rule.kind)) refuse_if(fmt::format("the {}", rule.kind), rule.lack(report));
    }
  }
  return found;
}

}  // namespace accelscope
