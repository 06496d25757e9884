#include "analysis/report.h"

#include <fmt/core.h>

#include <mutex>

#include "analysis/ceilings.h"
#include "analysis/findings/findings.h"
#include "analysis/missing.h"
#include "analysis/pipeline.h"
#include "analysis/short_name.h"
#include "base/parallel.h"

namespace accelscope {
namespace {

void add_waiting(Report& report, std::span<const Matching::Call> collective) {
  const auto stage = [&](const Matching::Call& call) { return report.stage_of(call.owner->source); };
  const bool is_within_stage =
      stage(std::ranges::min(collective, {}, stage)) == stage(std::ranges::max(collective, {}, stage));
  const int64_t longest_wait = std::ranges::max(collective, {}, &Matching::Call::wait).wait;
  for (const Matching::Call& call : collective) {
    Report::Waiting& own = report.waiting[{call.owner->source, call.owner->device}];
    ++own.calls;
    own.times_last += call.is_last ? 1 : 0;
    own.wait_ns = saturating_add(own.wait_ns, call.wait);
    own.transfer_ns = saturating_add(own.transfer_ns, call.transfer());
    if (!is_within_stage) continue;
    own.stage_wait_ns = saturating_add(own.stage_wait_ns, call.wait);
    if (call.is_last) own.lateness.add(longest_wait, call.call->time, call.call->slice);
  }
}

void add_collectives(Report& report, std::vector<Collectives> collectives) {
  std::map<int64_t, const Origin*> origins;
  for (const auto& [id, source] : report.sources) origins[id] = &source.origin;
  report.collectives = std::make_shared<const std::vector<Collectives>>(std::move(collectives));
  report.matching = match_collectives(*report.collectives, origins);
  for (std::span<const Matching::Call> rest = report.matching.calls; !rest.empty();
       rest = rest.subspan(rest[0].ranks)) {
    if (rest[0].ranks > 1) add_waiting(report, rest.first(rest[0].ranks));
  }
}

// So that the merged tree does not depend on the order in which ranks were read.
CallTree merged_in_order(std::vector<CallTree> trees) {
  if (trees.size() == 1) return std::move(trees[0]);
  std::ranges::sort(trees, {},
                    [](const CallTree& tree) { return tree.nodes[CallTree::kRoot].longest_slice; });
  return merge_trees(trees, Shapes::apart);
}

}  // namespace

Report::Waiting Report::waiting_of(const Summary::Device& device) const {
  const auto own = waiting.find({device.source, device.device});
  return own == waiting.end() ? Waiting{} : own->second;
}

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
  const std::vector<Fact>& facts = sources.at(source).facts;
  const auto fact = std::ranges::find(facts, key, &Fact::key);
  const auto* text = fact == facts.end() ? nullptr : std::get_if<std::string>(&fact->value);
  return text != nullptr ? *text : "";
}

Report finish(Summary summary, std::vector<Problem> load_problems, std::span<const Ceiling> ceilings) {
  Report report{.sources = std::move(summary.sources),
                .devices = std::move(summary.devices),
                .steps = std::move(summary.steps),
                .lanes = std::move(summary.lanes),
                .problems = std::move(load_problems),
                .outliers = std::move(summary.outliers),
                .memory_peaks = std::move(summary.memory_peaks),
                .machines = std::move(summary.machines),
                .classes = std::move(summary.classes),
                .tree = merged_in_order(std::move(summary.trees))};
  const auto place = [&](const auto& row) {
    return std::tuple(report.origin(row.source).rank, row.device, row.source);
  };
  std::ranges::sort(report.devices, {}, place);
  std::ranges::sort(report.memory_peaks, {}, place);
  std::ranges::sort(report.machines, {}, &Summary::Machine::source);
  std::ranges::sort(summary.collectives, {}, place);
  std::ranges::stable_sort(report.outliers, {}, [&](const StepOutlier& step) {
    return std::pair(step.usual_ns - step.time.length(), place(step));
  });
  std::ranges::sort(report.lanes, {},
                    [&](const Summary::Lane& lane) { return std::pair(place(lane), lane.index); });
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

  report.attribution = Attribution(report.tree);
  report.stages = pipeline_stages(report.sources);
  add_collectives(report, std::move(summary.collectives));
  report.missing = find_missing(report);
  add_ceilings(report, ceilings);
  report.findings = find_all(report);
  return report;
}

Report make_report(const Profile& profile, const Selection& selection, int threads) {
  Summary all;
  std::mutex mutex;
  parallel_for(threads, profile.members.size(), [&](size_t index) {
    Summary one = summarise(profile.members[index].partition, selection);
    set_origin(one, profile.members[index].origin);
    const std::scoped_lock lock(mutex);
    merge(all, std::move(one));
  });
  return finish(std::move(all), profile.problems, profile.ceilings);
}

std::vector<Report::NamedWork> with_collectives_joined(std::span<const Report::NamedWork> work) {
  std::vector<Report::NamedWork> joined;
  std::map<std::string, size_t> places;
  for (const Report::NamedWork& one : work) {
    const size_t place = one.kind == Kind::communication
                             ? places.try_emplace(short_name(one.name), joined.size()).first->second
                             : joined.size();
    if (place == joined.size()) joined.push_back({one.name, one.kind});
    joined[place].durations.merge(one.durations);
  }
  sort_by_total(joined);
  return joined;
}

void sort_by_total(std::vector<Report::NamedWork>& work) {
  std::ranges::stable_sort(work, std::greater(),
                           [](const Report::NamedWork& one) { return one.durations.total(); });
}

int64_t total_time(std::span<const Report::NamedWork> work) {
  int64_t total = 0;
  for (const Report::NamedWork& one : work) total = saturating_add(total, one.durations.total());
  return total;
}

}  // namespace accelscope
