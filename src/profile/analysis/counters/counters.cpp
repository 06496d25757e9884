#include "profile/analysis/counters/counters.h"

#include "base/parallel.h"
#include "profile/analysis/counters/counter_peaks.h"

namespace accelscope {
namespace {

// A value holds until the next sample: the mean is weighted by that time, and the last sample before the
// window counts in it.
std::optional<CounterSummary::Statistics> summarise_counter(const Partition& partition, uint32_t index,
                                                            Interval window, bool is_chosen) {
  const CounterTrack& counter = partition.counters[index];
  const Clock& clock = partition.info.clock;
  const auto times = partition.samples.ts.subspan(counter.begin, counter.end - counter.begin);
  const auto samples_before = [&](int64_t ts) {
    return static_cast<size_t>(std::ranges::lower_bound(times, ts, {}, clock) - times.begin());
  };
  const size_t inside = samples_before(window.start);
  const size_t last = samples_before(window.end);
  const bool starts_on_sample = inside < times.size() && clock(times[inside]) == window.start;
  const bool inherits =
      inside > 0 && !starts_on_sample && times[inside - 1] >= partition.info.first_ts - kOutlierDistanceNs;
  const size_t first = inherits ? inside - 1 : inside;
  if (first >= last || window.start >= window.end) return std::nullopt;
  const auto values = partition.samples.value.subspan(counter.begin + first, last - first);

  const int64_t end = is_chosen ? window.end : clock(times[last - 1]);
  const auto held_from = [&](size_t at) {
    return first + at < last ? std::max(window.start, clock(times[first + at])) : end;
  };
  const auto elapsed = static_cast<double>(end - held_from(0));
  double mean = 0;
  for (size_t at = 0; at < values.size(); ++at) {
    const auto held = static_cast<double>(held_from(at + 1) - held_from(at));
    mean += values[at] * (elapsed > 0 ? held / elapsed : 1 / static_cast<double>(values.size()));
  }
  const auto [min, max] = std::ranges::minmax(values);
  const Strings& strings = partition.strings;
  return CounterSummary::Statistics{0,
                                    counter.device,
                                    index,
                                    std::string(strings[counter.group]),
                                    std::string(strings[counter.name]),
                                    std::string(strings[counter.unit]),
                                    static_cast<int64_t>(last - inside),
                                    min,
                                    max,
                                    std::clamp(mean, min, max)};
}

// The clock also falls while a device idles, so only the time under kernels counts.
void add_low_frequency(const Partition& partition, const CounterTrack& counter,
                       std::span<const Work> sorted_work, Tally& tally) {
  const auto times = partition.samples.ts.subspan(counter.begin, counter.end - counter.begin);
  const auto rates = partition.samples.value.subspan(counter.begin, counter.end - counter.begin);
  const double full = std::ranges::max(rates);
  const auto edge = [&](size_t sample) {
    return sample < times.size() ? partition.info.clock(times[sample]) : INT64_MAX;
  };
  size_t sample = 0;
  int64_t covered = INT64_MIN;
  for (const Work& work : sorted_work) {
    if (work.kind != Kind::compute || work.time.end <= covered) continue;
    const int64_t start = std::max(work.time.start, std::exchange(covered, work.time.end));
    while (edge(sample + 1) <= start) ++sample;
    double lost = 0;
    for (size_t at = sample; edge(at) < work.time.end; ++at) {
      if (rates[at] <= 0 || rates[at] > 0.97 * full) continue;
      lost += static_cast<double>(std::min(work.time.end, edge(at + 1)) - std::max(start, edge(at))) *
              (1 - (rates[at] / full));
    }
    if (lost >= 1) tally.add(static_cast<int64_t>(lost), work.time, work.slice);
  }
}

// A device has a clock for each die, and the one that loses most counts.
void add_low_clocks(const RankData& rank, std::map<DeviceId, Tally>& losses) {
  for (const CounterTrack& counter : rank.partition.counters) {
    if (!is_core_clock(rank.partition.strings[counter.name])) continue;
    const auto device = std::ranges::find(rank.devices, DeviceId{0, counter.device}, &DeviceData::id);
    if (device == rank.devices.end()) continue;
    Tally lost;
    add_low_frequency(rank.partition, counter, device->work, lost);
    if (lost.total > losses[device->id].total) losses[device->id] = lost;
  }
}

}  // namespace

void CounterSummary::summarise(const RankData& rank) {
  const Partition& partition = rank.partition;
  add_low_clocks(rank, low_clock);
  if (partition.info.is_machine) {
    const Interval time = rank.summary.sources.at(0).time;
    machines.push_back({0,
                        {std::max(time.start, rank.window.start), std::min(time.end, rank.window.end)},
                        find_pressures(partition)});
  }
  if (!rank.sample_window) return;
  const CounterPeaks peaks(rank);
  std::vector<std::optional<Statistics>> all(partition.counters.size());
  parallel_for(all.size(), [&](size_t index) {
    if (partition.strings[partition.counters[index].group] == kLaunchGroup) return;
    all[index] =
        summarise_counter(partition, static_cast<uint32_t>(index), *rank.sample_window, rank.is_filtered);
    if (all[index]) peaks.find_highest(*all[index]);
  });
  for (std::optional<Statistics>& track : all) {
    if (track) tracks.push_back(std::move(*track));
  }
}

void CounterSummary::merge(CounterSummary& other) {
  append(tracks, other.tracks);
  append(machines, other.machines);
  low_clock.merge(other.low_clock);
}

void CounterSummary::finish(const Report& report) {
  report.sort_by_device(tracks);
  std::ranges::sort(machines, {}, &Machine::source);
}

}  // namespace accelscope
