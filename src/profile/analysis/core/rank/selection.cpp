#include "profile/analysis/core/rank/selection.h"

#include "profile/analysis/core/rank/launches.h"
#include "profile/analysis/core/rank/steps.h"

namespace accelscope {
namespace {

// Whether `time` overlaps the window. An interval of no length counts if it lies inside.
bool reaches_into(Interval time, Interval window) {
  return time.start < window.end && (time.start >= window.start || time.end > window.start);
}

Interval within(Interval time, Interval window) {
  return {std::max(time.start, window.start), std::min(time.end, window.end)};
}

}  // namespace

Interval Selection::window_in(const Partition& partition) const {
  const int64_t start = partition.info.clock(partition.info.first_ts);
  const auto resolve = [&](const TimeBound& bound) {
    return bound.is_absolute ? bound.ns : saturating_add(start, bound.ns);
  };
  return {from ? resolve(*from) : INT64_MIN, to ? resolve(*to) : INT64_MAX};
}

void clip(Buffer<Work>& work, Interval window) {
  work.erase_if([&](const Work& one) { return !reaches_into(one.time, window); });
  for (Work& one : work) one.time = within(one.time, window);
}

Cut::Cut(const Partition& partition, const Selection& selection)
    : partition_(partition),
      wanted_steps_(selection.steps),
      window_(selection.window_in(partition)),
      time_(window_),
      kept_(partition.slices.size(), selection.is_everything()) {
  if (selection.is_everything()) {
    steps_.assign(partition.steps.begin(), partition.steps.end());
    return;
  }
  const Launches launches(partition);
  std::vector<bool> step_has_work(partition.steps.size());
  std::map<int32_t, std::optional<Interval>> busy;
  std::optional<Interval> hull;
  std::vector<DeviceWork> devices = collect_work(partition);
  const Steps steps(partition, launches, devices);
  for (DeviceWork& device : devices) {
    clip(device.work, window_);
    for (const Work& one : device.work) {
      const auto step = steps.step_of(one);
      if (!selection.has_step(partition, step)) continue;
      if (step) step_has_work[*step] = true;
      kept_[one.slice] = true;
      extend(busy[device.device], one.time);
      extend(hull, one.time);
      keep_with_ancestors(launches.call_of(one.slice));
      keep_with_ancestors(launches.origin_of(one.slice));
    }
  }
  std::vector<Interval> marked;
  for (size_t index = 0; index < partition.steps.size(); ++index) {
    const Interval time = interval_of(partition.steps[index], partition);
    const bool is_inside = selection.has_step(partition, index) && reaches_into(time, window_);
    if (is_inside || step_has_work[index]) steps_.push_back(partition.steps[index]);
    if (!is_inside) continue;
    extend(hull, within(time, window_));
    if (marked.empty() || marked.back().end < time.start) marked.push_back(within(time, window_));
    marked.back().end = std::max(marked.back().end, within(time, window_).end);
  }
  if (selection.steps) time_ = hull.value_or(Interval{0, -1});
  for (const Track& track : partition.tracks) {
    if (!selection.steps) {
      keep_overlapping(track, {&window_, 1});
    } else if (track.device == kHost) {
      keep_overlapping(track, marked);
    } else if (const std::optional<Interval>& time = busy[track.device]) {
      keep_overlapping(track, {&*time, 1});
    }
  }
}

void Cut::keep_with_ancestors(Row slice) {
  for (; slice != kNoRow && !kept_[slice]; slice = partition_.slices.parent[slice]) kept_[slice] = true;
}

void Cut::keep_overlapping(const Track& track, std::span<const Interval> times) {
  for (Row slice = track.begin; slice < track.end; ++slice) {
    if (is_work(partition_.slices.kind[slice])) continue;
    const Interval time = time_of(slice, track);
    const auto next = std::ranges::upper_bound(times, time.start, {}, &Interval::end);
    if (next != times.end() && reaches_into(time, *next) && !partition_.is_outlier(slice))
      kept_[slice] = true;
  }
}

Interval Cut::time_of(Row slice, const Track& track) const {
  const Slices& slices = partition_.slices;
  const Interval time{track.clock(slices.ts[slice]), track.clock(slices.ts[slice] + slices.dur[slice])};
  return is_work(slices.kind[slice]) ? within(time, window_) : time;
}

std::pair<Row, Row> Cut::samples_of(const CounterTrack& counter) const {
  const auto times = partition_.samples.ts.subspan(counter.begin, counter.end - counter.begin);
  const auto up_to = [&](int64_t ts) {
    return static_cast<Row>(std::ranges::upper_bound(times, ts, {}, partition_.info.clock) - times.begin());
  };
  if (time_.end < time_.start) return {counter.begin, counter.begin};
  const Row first = time_.start == INT64_MIN ? 0 : std::max<Row>(up_to(time_.start), 1) - 1;
  return {counter.begin + first, counter.begin + up_to(time_.end)};
}

}  // namespace accelscope
