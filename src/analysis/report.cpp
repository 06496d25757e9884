#include "analysis/report.h"

#include <fmt/core.h>

#include <mutex>

#include "analysis/findings/findings.h"
#include "base/parallel.h"

namespace accelscope {

std::string Report::device_title(int64_t source, int32_t device) const {
  const Origin& own = origin(source);
  std::string title = fmt::format("rank {}", own.rank);
  const auto is_sibling = [&](const Summary::Device& other) {
    return other.source == source && other.device != device;
  };
  if (device != kHost && std::ranges::any_of(devices, is_sibling)) title += fmt::format(" device {}", device);
  return own.label.empty() ? title : fmt::format("{} ({})", title, own.label);
}

std::string Report::hardware(const Summary::Device& device) const {
  const std::vector<Fact>& facts = sources.at(device.source).facts;
  const auto fact = std::ranges::find(facts, fmt::format("device.{}.name", device.device), &Fact::key);
  const auto* name = fact == facts.end() ? nullptr : std::get_if<std::string>(&fact->value);
  return name != nullptr ? *name : "";
}

Report finish(Summary summary, std::vector<Problem> load_problems) {
  Report report{.sources = std::move(summary.sources),
                .devices = std::move(summary.devices),
                .steps = std::move(summary.steps),
                .lanes = std::move(summary.lanes),
                .problems = std::move(load_problems)};
  const auto place = [&](const auto& row) {
    return std::tuple(report.origin(row.source).rank, row.device, row.source);
  };
  std::ranges::sort(report.devices, {}, place);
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

  for (const auto find : {find_exposed_communication})
    std::ranges::move(find(report), std::back_inserter(report.findings));
  std::ranges::stable_sort(report.findings, std::greater(), &Finding::cost_ns);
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
  return finish(std::move(all), profile.problems);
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
