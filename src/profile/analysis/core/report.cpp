#include "profile/analysis/core/report.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/analysis/core/findings.h"
#include "profile/analysis/core/matching/pipeline.h"
#include "profile/analysis/core/named_work.h"
#include "profile/analysis/core/summarise.h"
#include "profile/analysis/core/topic.h"
#include "profile/analysis/core/waiting.h"
#include "profile/model/repeating_steps.h"

namespace accelscope {
namespace {

void add_collectives(Report& report, std::vector<PackedCollectives> collectives) {
  const log::Stage stage("match collectives");
  std::map<int64_t, const Origin*> origins;
  for (const auto& [id, source] : report.sources) origins[id] = &source.origin;
  report.matching = Matching(std::move(collectives), origins, report.stages);
  report.waiting = sum_waits(report);
}

Summary summary_of(const Profile::UnloadedRank& unloaded, const Selection& selection, size_t ranks,
                   const JobContext& job) {
  const SummarisedRank& rank = *unloaded.rank;
  if (!selection.is_everything())
    return summary_with_graph({unloaded.origin, rank.read_events()}, selection, ranks, job);
  try {
    return decode_summary(rank.read_summary(), unloaded.origin, job);
  } catch (const Error& error) {
    throw Error(naming_file(rank.file, error));
  }
}

// Each makes one rank's summary. They are merged in the order of their keys, with only a few in memory at a
// time.
using PendingSummaries = std::map<int64_t, std::function<Summary(const Selection&)>>;

Summary merge_all(const PendingSummaries& pending, const Selection& selection, int threads) {
  const size_t count = pending.size();
  std::vector<Summary> shares(std::min(count, static_cast<size_t>(threads) * 4));
  parallel_for(threads, shares.size(), [&](size_t share) {
    const auto edge = [&](size_t before) {
      return std::next(pending.begin(), static_cast<ptrdiff_t>(before * count / shares.size()));
    };
    for (auto at = edge(share), end = edge(share + 1); at != end; ++at)
      merge(shares[share], at->second(selection));
  });
  Summary all;
  for (Summary& share : shares) merge(all, std::move(share));
  return all;
}

}  // namespace

std::string Report::device_title(int64_t source, int32_t device) const {
  const Origin& own = origin(source);
  if (own.is_machine) return device == kHost ? own.label : fmt::format("device {} of {}", device, own.label);
  std::string title = fmt::format("rank {}", own.rank);
  const auto is_sibling = [&](const Summary::Device& other) {
    return other.source == source && other.device != device;
  };
  if (device != kHost && std::ranges::any_of(devices, is_sibling)) title += fmt::format(" device {}", device);
  return own.label.empty() ? title : fmt::format("{} ({})", title, own.label);
}

std::string Report::hardware(const Summary::Device& device) const {
  return text_fact(device.source, fmt::format("device.{}.name", device.device));
}

std::string Report::text_fact(int64_t source, std::string_view key) const {
  const auto* text = find_fact<std::string>(sources.at(source).facts, key);
  return text != nullptr ? *text : "";
}

int64_t Report::step_count() const {
  const auto time = step_time();
  return time ? std::max<int64_t>(1, std::ssize(time->steps)) : 1;
}

std::string Report::per_step(int64_t ns) const {
  const auto time = step_time();
  if (!time || steps.empty()) return format_duration(ns);
  const int64_t count = std::ssize(time->steps);
  const bool reaches_outside = std::ranges::any_of(devices, [&](const Summary::Device& device) {
    return device.time.span / count > time->mean_ns + (time->mean_ns / 20);
  });
  return reaches_outside ? format_duration(ns) + " in all" : format_duration(ns / count) + " a step";
}

std::vector<const Finding*> Report::findings_by_gain() const {
  std::vector<const Finding*> all;
  for (const Finding& finding : findings) all.push_back(&finding);
  std::ranges::stable_sort(all, std::greater(), [](const Finding* one) { return one->gain_ns; });
  return all;
}

std::string Report::gain_and_message(const Finding& finding) const {
  if (!finding.gain_ns) return finding.message;
  std::string message = finding.message;
  message[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(message[0])));
  return fmt::format(
      "without it, {} would take {} instead of {}. {}", steps.empty() ? "the profiled work" : "a step",
      format_duration(replay.baseline_ns - *finding.gain_ns), format_duration(replay.baseline_ns), message);
}

std::string Report::how_often(int64_t calls) const {
  const int64_t count = step_count();
  const bool is_per_step = !steps.empty() && calls >= count;
  const int64_t shown = is_per_step ? (calls + (count / 2)) / count : calls;
  std::string times = shown == 1 ? "once" : "twice";
  if (shown == 0 || shown > 2) times = counted(shown, "time");
  if (steps.empty()) return times;
  return is_per_step ? times + " a step" : fmt::format("{} in {}", times, counted(count, "step"));
}

std::string Report::way_to_the_line(int64_t source) const {
  const std::string_view option = profiler_option(sources.at(source).profiler, Recorded::stacks);
  return option.empty() ? "" : fmt::format(" Profiling with {} would give the line.", option);
}

size_t Report::recorded_machines() const {
  return std::ranges::count_if(sources, [](const auto& entry) { return entry.second.origin.is_machine; });
}

bool Report::has_device_events() const {
  return !devices.empty() &&
         std::ranges::any_of(sources, [](const auto& entry) { return !entry.second.is_summary; });
}

bool Report::has_launches() const {
  return std::ranges::any_of(devices, [](const Summary::Device& device) { return device.launched > 0; });
}

void Report::note_missing(std::string analysis, Recorded needs) {
  if (devices.empty() || (!has_device_events() && needs != Recorded::events)) return;
  const std::string_view option = profiler_option(sources.at(devices[0].source).profiler, needs);
  if (!option.empty()) missing.push_back({std::move(analysis), std::string(option), needs});
}

std::string Report::side_inputs_text() const {
  std::map<std::string_view, int64_t> counts;
  for (const SideInput& input : side_inputs) ++counts[input.kind->name];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(counted(count, name));
  return join(parts, ", ");
}

namespace {

// That of the slowest rank, if every rank that has steps has stored one.
std::optional<int64_t> stored_step_time(const Report& report) {
  std::optional<int64_t> longest;
  for (const auto& [id, source] : report.sources) {
    if (source.steps.empty()) continue;
    const auto fact = std::ranges::find(source.facts, kTrueStepFact, &Fact::key);
    const auto* ns = fact == source.facts.end() ? nullptr : std::get_if<int64_t>(&fact->value);
    if (ns == nullptr || *ns <= 0) return std::nullopt;
    longest = std::max(longest.value_or(0), *ns);
  }
  return longest;
}

}  // namespace

Report finish(Summary summary, const Profile& profile, const Selection& selection, int threads) {
  Report report{.sources = std::move(summary.sources),
                .devices = std::move(summary.devices),
                .steps = std::move(summary.steps),
                .tree = merge_trees(summary.trees, Shapes::apart),
                .topics = std::move(summary.topics),
                .input_tables = profile.input_tables,
                .side_inputs = profile.side_inputs,
                .given_world_size = profile.given.world_size,
                .threads = threads,
                .problems = profile.problems};
  report.sort_by_device(report.devices);
  report.sort_by_device(summary.collectives);
  std::ranges::stable_sort(report.steps, {}, [&](const Summary::Step& step) {
    return std::tuple(report.origin(step.source).rank, step.source, step.marked.start, step.device);
  });

  for (auto& [key, durations] : summary.work) {
    (key.second == Kind::copy ? report.copies : report.kernels)
        .push_back({key.first, key.second, std::move(durations)});
  }
  sort_by_total(report.kernels);
  sort_by_total(report.copies);
  for (auto& [id, source] : report.sources)
    std::ranges::move(source.problems, std::back_inserter(report.problems));

  report.stages = pipeline_places(report.sources);
  add_collectives(report, std::move(summary.collectives));

  report.replay = {report, std::move(summary.replays), std::move(summary.graphs), profile.given.true_step_ns,
                   selection.is_everything() ? stored_step_time(report) : std::nullopt};
  if (!report.has_device_events()) report.note_missing("kernels and the timeline", Recorded::events);
  for (const auto& state : report.topics.all) state->finish(report);
  std::ranges::stable_sort(report.missing, {}, &Report::Missing::needs);
  report.findings = gather_findings(report);
  return report;
}

Report make_report(const Profile& profile, const Selection& selection, int threads,
                   const std::function<void()>& between_ranks) {
  if (!selection.is_everything() && !profile.has_chosen_ranks) check_ranks_to_read(profile.unloaded.size());
  const log::Stage stage("merge ranks");
  // With --step, a machine's time is known only once the ranks' steps are.
  PendingSummaries ranks;
  PendingSummaries machines;
  JobContext job{profile.given.peaks, Ceilings(profile.input_tables)};
  std::map<int64_t, std::vector<CallTree>> captures;
  const auto add = [&](const Origin& origin, const std::function<Summary(const Selection&)>& make) {
    if (origin.supplies_graphs) {
      Summary supplier = make({});
      append(captures[origin.rank], supplier.graph_captures);
    }
    (selection.steps && origin.is_machine ? machines : ranks)[origin.id] = [&between_ranks,
                                                                            make](const Selection& own) {
      if (between_ranks) between_ranks();
      return make(own);
    };
  };
  const auto count =
      profile.unloaded.size() +
      static_cast<size_t>(std::ranges::count_if(
          profile.members, [](const Profile::Member& member) { return !member.origin.is_companion; }));
  for (const Profile::Member& member : profile.members)
    add(member.origin, [&](const Selection& own) {
      return summary_with_graph(member, own, count, job,
                                std::max(1, threads / std::max(1, static_cast<int>(count))));
    });
  for (const Profile::UnloadedRank& rank : profile.unloaded)
    add(rank.origin, [&](const Selection& own) { return summary_of(rank, own, count, job); });
  job.graph_captures = std::move(captures);
  Summary all = merge_all(ranks, selection, threads);
  if (!machines.empty())
    merge(all, merge_all(machines, machine_selection(selection, all.sources, all.steps), threads));
  const Team team(threads);
  return finish(std::move(all), profile, selection, threads);
}

}  // namespace accelscope
