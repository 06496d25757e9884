#include "analysis/breakdown.h"

#include "base/sort.h"

namespace accelscope {

std::vector<DeviceWork> collect_work(const Partition& partition) {
  const Slices& slices = partition.slices;
  std::vector<DeviceWork> devices;
  for (const Track& track : partition.tracks) {
    if (track.device == kHost) continue;
    if (devices.empty() || devices.back().device != track.device) devices.push_back({track.device, {}});
    devices.back().work.reserve(devices.back().work.size() + (track.end - track.begin));
    for (Row row = track.begin; row < track.end; ++row) {
      if (!is_work(slices.kind[row]) || partition.is_outlier(row)) continue;
      const Interval time{track.clock(slices.ts[row]), track.clock(slices.ts[row] + slices.dur[row])};
      devices.back().work.push_back({time, row, slices.kind[row]});
    }
  }
  for (auto& [device, work] : devices) {
    sort_runs(work.begin(), work.end(),
              [](const Work& a, const Work& b) { return a.time.start < b.time.start; });
  }
  return devices;
}

Breakdown& Breakdown::operator+=(const Breakdown& other) {
  span += other.span;
  compute += other.compute;
  communication += other.communication;
  exposed_communication += other.exposed_communication;
  exposed_copy += other.exposed_copy;
  idle += other.idle;
  free += other.free;
  return *this;
}

void extend(std::optional<Interval>& hull, Interval interval) {
  hull = hull ? Interval{std::min(hull->start, interval.start), std::max(hull->end, interval.end)} : interval;
}

BreakdownSets::BreakdownSets(std::span<const Work> sorted_work) {
  IntervalSet copy;
  std::optional<Interval> span;
  std::optional<Interval> span_without_copies;
  for (const Work& work : sorted_work) {
    extend(span, work.time);
    if (work.kind == Kind::copy) {
      copy.add(work.time);
    } else {
      extend(span_without_copies, work.time);
      (work.kind == Kind::compute ? compute : communication).add(work.time);
    }
  }
  const IntervalSet kernels = compute.unite(communication);
  exposed_communication = communication.minus(compute);
  exposed_copy = copy.minus(kernels);
  if (span) idle = IntervalSet::of(*span).minus(kernels.unite(copy));
  if (span_without_copies) free = IntervalSet::of(*span_without_copies).minus(kernels);
}

Breakdown BreakdownSets::lengths() const {
  Breakdown result{.compute = compute.length(),
                   .communication = communication.length(),
                   .exposed_communication = exposed_communication.length(),
                   .exposed_copy = exposed_copy.length(),
                   .idle = idle.length(),
                   .free = free.length()};
  result.span = result.compute + result.exposed_communication + result.exposed_copy + result.idle;
  return result;
}

}  // namespace accelscope
