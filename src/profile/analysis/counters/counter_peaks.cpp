#include "profile/analysis/counters/counter_peaks.h"

#include <limits>
#include <unordered_map>

#include "base/sort.h"
#include "profile/analysis/core/counter_statistics.h"
#include "profile/analysis/core/rank/ancestors.h"

namespace accelscope {

void CounterPeaks::NamedIntervals::add(Interval time) {
  const int64_t ns = MeanOverRuns::time_of(time.start, time.length()).length();
  Run run{time.start, time.start + ns, 0, ns};
  if (!runs.empty()) {
    run.latest_end = std::max(run.latest_end, runs.back().latest_end);
    run.ns_before = saturating_add(runs.back().ns_before, runs.back().ns);
  }
  runs.push_back(run);
}

CounterPeaks::CounterPeaks(const RankData& rank)
    : partition_(rank.partition), launches_(rank.launches), steps_(rank.selected_steps) {
  std::ranges::stable_sort(steps_, {}, [](const auto& step) { return step.first.start; });
  for (const auto& [time, number] : steps_) all_steps_.add(time);
  for (const CounterTrack& counter : partition_.counters) {
    if (partition_.strings[counter.group] != kLaunchGroup) by_device_[counter.device];
  }
  parallel_for(rank.devices.size(), [&](size_t at) {
    const DeviceData& device = rank.devices[at];
    if (const auto own = by_device_.find(device.id.device); own != by_device_.end())
      own->second = longest_of(device.launched_work());
  });
}

CounterPeaks::Longest CounterPeaks::longest_of(std::span<const Work> work) const {
  Buffer<StringId> kernels(work.size());
  Buffer<StringId> operators(work.size());
  for_each_piece(work.size(), [&](size_t begin, size_t end) {
    AncestorSearch search(partition_, is_operator);
    for (size_t at = begin; at < end; ++at) {
      kernels[at] = partition_.slices.name[work[at].slice];
      const Row found = search.from(launches_.origin_of(work[at].slice));
      operators[at] = found == kNoRow ? 0 : partition_.slices.name[found];
    }
  });
  Longest own;
  in_parallel(
      {[&] { own.kernels = longest(work, kernels); }, [&] { own.operators = longest(work, operators); }});
  return own;
}

// `names` has one for each piece of work, or 0.
std::vector<CounterPeaks::NamedIntervals> CounterPeaks::longest(std::span<const Work> work,
                                                                std::span<const StringId> names) const {
  std::unordered_map<StringId, int64_t> totals;
  for (size_t at = 0; at < work.size(); ++at) {
    if (names[at] != 0) totals[names[at]] = saturating_add(totals[names[at]], work[at].time.length());
  }
  std::vector<StringId> chosen;
  for (const auto& [name, total] : totals) chosen.push_back(name);
  std::ranges::sort(chosen, {},
                    [&](StringId name) { return std::pair(-totals.at(name), partition_.strings[name]); });
  chosen.resize(std::min(chosen.size(), kMostNames));

  std::vector<NamedIntervals> named;
  for (const StringId name : chosen) named.push_back({std::string(partition_.strings[name])});
  for (size_t at = 0; at < work.size(); ++at) {
    if (const auto found = std::ranges::find(chosen, names[at]); found != chosen.end())
      named[found - chosen.begin()].add(work[at].time);
  }
  return named;
}

// Visits the first and last run of each stretch in which the counter has a value, with the first run's
// statistics. Runs that end before the next sample all see one value, so a counter costs no more than its
// samples.
template <class Visit>
void CounterPeaks::for_each_stretch(const CounterTrack& counter, const NamedIntervals& intervals,
                                    Visit visit) const {
  const Clock& clock = partition_.info.clock;
  const auto times = partition_.samples.ts.subspan(counter.begin, counter.end - counter.begin);
  const auto values = partition_.samples.value.subspan(counter.begin, counter.end - counter.begin);
  const std::span<const NamedIntervals::Run> runs = intervals.runs;
  size_t next = 0;  // the first sample after the run's start
  for (size_t at = 0; at < runs.size();) {
    const NamedIntervals::Run& run = runs[at];
    const Interval time{run.start, run.start + run.ns};
    const auto samples_before = [&](int64_t limit) -> size_t {
      return partition_point_near(times, next, [&](int64_t ts) { return clock(ts) < limit; }) - times.data();
    };
    const size_t first = std::max<size_t>(samples_before(time.start), 1) - 1;
    const size_t count = samples_before(time.end) - first;
    next = samples_before(time.start + 1);
    const int64_t until = next == times.size() ? INT64_MAX : clock(times[next]);
    const NamedIntervals::Run* end = partition_point_near(
        runs.subspan(at + 1), 0, [&](const NamedIntervals::Run& one) { return one.latest_end <= until; });
    if (const auto own =
            counter_statistics(times.subspan(first, count), values.subspan(first, count), clock, time))
      visit(run, *std::prev(end), *own);
    at = static_cast<size_t>(end - runs.data());
  }
}

std::optional<CounterSummary::During> CounterPeaks::during(const CounterTrack& counter,
                                                           const NamedIntervals& intervals) const {
  MeanOverRuns all;
  double max = -std::numeric_limits<double>::infinity();
  for_each_stretch(
      counter, intervals,
      [&](const NamedIntervals::Run& first, const NamedIntervals::Run& last, const CounterStatistics& own) {
        all.add(own.mean,
                static_cast<double>(last.ns_before - first.ns_before) + static_cast<double>(last.ns));
        max = std::max(max, own.max);
      });
  return all.ns > 0 ? std::optional<CounterSummary::During>({intervals.name, all.mean, max}) : std::nullopt;
}

// Of equals it is the earliest.
std::optional<CounterSummary::During> CounterPeaks::highest_step(const CounterTrack& counter) const {
  std::optional<CounterSummary::During> best;
  for_each_stretch(counter, all_steps_,
                   [&](const NamedIntervals::Run& first, const NamedIntervals::Run& /*last*/,
                       const CounterStatistics& own) {
                     if (!best || own.mean > best->mean)
                       best = {std::to_string(steps_[&first - all_steps_.runs.data()].second), own.mean,
                               own.max};
                   });
  return best;
}

void CounterPeaks::find_highest(CounterSummary::Statistics& counter) const {
  if (counter.min == counter.max) return;
  const auto highest = [&](std::span<const NamedIntervals> named) {
    std::optional<CounterSummary::During> best;
    for (const NamedIntervals& intervals : named) {
      if (auto one = during(partition_.counters[counter.index], intervals);
          one && (!best || one->mean > best->mean))
        best = std::move(one);
    }
    return best;
  };
  counter.highest.in_kernel = highest(by_device_.at(counter.device).kernels);
  counter.highest.in_operator = highest(by_device_.at(counter.device).operators);
  counter.highest.in_step = highest_step(partition_.counters[counter.index]);
}

}  // namespace accelscope
