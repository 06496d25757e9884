#include "profile/analysis/core/rank/breakdown.h"

#include "base/sort.h"

namespace accelscope {

std::vector<DeviceWork> collect_work(const Partition& partition) {
  const Slices& slices = partition.slices;
  std::vector<DeviceWork> devices;
  for (const Track& track : partition.tracks) {
    if (track.device == kHost) continue;
    if (devices.empty() || devices.back().device != track.device)
      devices.push_back({track.device, track.begin});
    devices.back().end = track.end;
  }
  parallel_for(devices.size(), [&](size_t at) {
    DeviceWork& device = devices[at];
    device.work = gather_from_pieces<Work>(device.end - device.begin, [&](size_t begin, size_t end,
                                                                          auto& found) {
      partition.for_each_slice(device.begin + begin, device.begin + end, [&](const Track& track, Row row) {
        if (is_work(slices.kind[row])) found.emplace_back(time_of(slices, track, row), row, slices.kind[row]);
      });
    });
    sort_runs(device.work.begin(), device.work.end(),
              [](const Work& a, const Work& b) { return a.time.start < b.time.start; });
  });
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

IntervalSet spans_of(std::span<const Buffer<Work>> parts, bool with_copies) {
  std::vector<Interval> hulls;
  for (const Buffer<Work>& part : parts) {
    std::optional<Interval> hull;
    for (const Work& work : part) {
      if (with_copies || work.kind != Kind::copy) extend(hull, work.time);
    }
    if (hull) hulls.push_back(*hull);
  }
  std::ranges::sort(hulls, {}, &Interval::start);
  IntervalSet spans;
  for (const Interval& hull : hulls) spans.add(hull);
  return spans;
}

Breakdown BreakdownSets::measure_parts(std::span<const Buffer<Work>> sorted_parts) const {
  const auto union_of = [&](Kind kind) {
    Buffer<Interval> times;
    for (const Buffer<Work>& part : sorted_parts) {
      for (const Work& work : part) {
        if (work.kind == kind) times.push_back(work.time);
      }
    }
    sort_runs(times.begin(), times.end(), [](Interval a, Interval b) { return a.start < b.start; });
    IntervalSet set;
    for (const Interval& time : times) set.add(time);
    return set;
  };
  const IntervalSet own_communication = union_of(Kind::communication);
  Breakdown time{.compute = union_of(Kind::compute).length(),
                 .communication = own_communication.length(),
                 .exposed_communication = exposed_communication.length_within(own_communication),
                 .exposed_copy = exposed_copy.length_within(union_of(Kind::copy)),
                 .idle = idle.length_within(spans_of(sorted_parts)),
                 .free = free.length_within(spans_of(sorted_parts, false))};
  time.span = time.compute + time.exposed_communication + time.exposed_copy + time.idle;
  return time;
}

Breakdown measure(std::span<const Work> sorted_work) {
  struct Union {
    int64_t length = 0;
    int64_t start = INT64_MAX;
    int64_t end = INT64_MIN;

    void add(Interval time) {
      if (time.end > end) length += time.end - std::max(time.start, end);
      start = std::min(start, time.start);
      end = std::max(end, time.end);
    }
    int64_t span() const { return start <= end ? end - start : 0; }
  };
  Union compute;
  Union communication;
  Union kernels;
  Union all;
  for (const Work& work : sorted_work) {
    all.add(work.time);
    if (work.kind == Kind::copy) continue;
    kernels.add(work.time);
    (work.kind == Kind::compute ? compute : communication).add(work.time);
  }
  return {.span = all.span(),
          .compute = compute.length,
          .communication = communication.length,
          .exposed_communication = kernels.length - compute.length,
          .exposed_copy = all.length - kernels.length,
          .idle = all.span() - all.length,
          .free = kernels.span() - kernels.length};
}

}  // namespace accelscope
