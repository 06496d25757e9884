#include "analysis/summary.h"

#include <iterator>

#include "analysis/by_name.h"
#include "analysis/steps.h"
#include "base/log.h"
#include "model/archive.h"

namespace accelscope {
namespace {

class Summariser {
 public:
  Summariser(const Partition& partition, const Selection& selection)
      : partition_(partition),
        selection_(selection),
        step_has_work_(partition.steps.size()),
        durations_(partition.strings.size()) {
    const PartitionInfo& info = partition.info;
    Summary::Source source{.format = info.format,
                           .slices = static_cast<int64_t>(partition.slices.size()),
                           .time = {info.clock(info.first_ts), info.clock(info.last_ts)},
                           .facts = info.facts,
                           .problems = info.problems};
    for (const StepMark& step : partition.steps) source.steps.push_back(step.number);
    const auto resolve = [&](const TimeBound& bound) {
      return bound.is_absolute ? bound.ns : saturating_add(source.time.start, bound.ns);
    };
    if (selection.from) window_.start = resolve(*selection.from);
    if (selection.to) window_.end = resolve(*selection.to);
    summary_.sources[0] = std::move(source);
  }

  Summary run() && {
    for (DeviceWork& device : collect_work(partition_)) add_device(device.device, std::move(device.work));
    for (size_t index = 0; index < partition_.steps.size(); ++index) {
      const Interval marked = interval_of(partition_.steps[index], partition_);
      if (!step_has_work_[index] && is_selected(index) && marked.end > window_.start &&
          marked.start < window_.end) {
        add_step(kHost, index, {});
      }
    }
    for (auto& [key, durations] : durations_.all()) {
      summary_.work[{std::string(partition_.strings[key.first]), key.second}] = durations.take();
    }
    add_lanes();
    return std::move(summary_);
  }

 private:
  bool is_filtered() const { return !selection_.is_everything(); }

  bool is_selected(std::optional<size_t> step) const {
    return !selection_.steps || (step && selection_.steps->contains(partition_.steps[*step].number));
  }

  void clip_to_window(Buffer<Work>& work) const {
    if (!selection_.from && !selection_.to) return;
    work.erase_if([&](const Work& one) {
      return one.time.start >= window_.end ||
             (one.time.start < window_.start && one.time.end <= window_.start);
    });
    for (Work& one : work)
      one.time = {std::max(one.time.start, window_.start), std::min(one.time.end, window_.end)};
  }

  void add_device(int32_t device, Buffer<Work> work) {
    clip_to_window(work);
    const DeviceSteps steps(partition_, device);
    const std::vector<std::optional<StepTime>> times = steps.times(work);
    Breakdown total;
    for (size_t index = 0; index < times.size(); ++index) {
      if (const auto& time = times[index]; time && is_selected(index)) {
        add_step(device, index, *time);
        total += time->time;
      }
    }
    if (selection_.steps) work.erase_if([&](const Work& one) { return !is_selected(steps.step_of(one)); });
    if (work.empty()) return;

    // Windows never share an instant, so the steps' own figures add up. Launched work can interleave.
    if (!selection_.steps) {
      total = measure(work);
    } else if (partition_.info.step_rule == StepRule::by_launch) {
      total = over_selected_steps(steps, work);
    }
    summary_.devices.push_back({0, device, work[0].time.start, total});
    for (const Work& one : work) {
      durations_.at(partition_.slices.name[one.slice], one.kind).add(one.time.length());
      if (selection_.steps) extend(selected_time_, one.time);
    }
  }

  // Each run of adjacent steps on its own, so that the steps left out between them do not count as idle.
  Breakdown over_selected_steps(const DeviceSteps& steps, std::span<const Work> work) const {
    std::vector<size_t> run_of;
    for (size_t index = 0; index < partition_.steps.size(); ++index) {
      run_of.push_back(index > 0 && is_selected(index - 1) ? run_of.back() : index);
    }
    std::map<size_t, std::vector<Work>> runs;
    for (const Work& one : work) runs[run_of[steps.step_of(one).value_or(0)]].push_back(one);
    Breakdown total;
    for (const auto& [first_step, run] : runs) total += measure(run);
    return total;
  }

  void add_step(int32_t device, size_t index, const StepTime& time) {
    const StepMark& mark = partition_.steps[index];
    const Interval marked = interval_of(mark, partition_);
    step_has_work_[index] = true;
    extend(selected_time_, marked);
    Summary::Step step{.device = device,
                       .number = mark.number,
                       .marked = marked,
                       .time = time.time,
                       .bubble = time.bubble,
                       .stage = time.ranges ? time.ranges->length() - time.bubble : 0};
    if (time.first_kernel && mark.device == kHost) step.preparing = *time.first_kernel - marked.start;
    summary_.steps.push_back(step);
  }

  void add_lanes() {
    const PartitionInfo& info = partition_.info;
    Interval window = window_;
    if (selection_.steps) {
      if (!selected_time_) return;
      window = {std::max(window.start, selected_time_->start), std::min(window.end, selected_time_->end)};
    }
    // Samples are not surveyed for outliers as slices are, so the same distance is applied here.
    window.start = std::max(window.start, info.clock(info.first_ts) - kOutlierDistanceNs);
    window.end = std::min(window.end, info.clock(info.last_ts) + (is_filtered() ? 1 : kOutlierDistanceNs));
    for (uint32_t index = 0; index < partition_.lanes.size(); ++index) add_lane(index, window);
  }

  // A value holds until the next sample: the mean is weighted by that time, and the last sample before the
  // window counts in it.
  void add_lane(uint32_t index, Interval window) {
    const Lane& lane = partition_.lanes[index];
    const Clock& clock = partition_.info.clock;
    const auto times = partition_.samples.ts.subspan(lane.begin, lane.end - lane.begin);
    const auto samples_before = [&](int64_t ts) {
      return static_cast<size_t>(std::ranges::lower_bound(times, ts, {}, clock) - times.begin());
    };
    const size_t inside = samples_before(window.start);
    const size_t last = samples_before(window.end);
    const bool starts_on_sample = inside < times.size() && clock(times[inside]) == window.start;
    const bool inherits =
        inside > 0 && !starts_on_sample && times[inside - 1] >= partition_.info.first_ts - kOutlierDistanceNs;
    const size_t first = inherits ? inside - 1 : inside;
    if (first >= last || window.start >= window.end) return;
    const auto values = partition_.samples.value.subspan(lane.begin + first, last - first);

    const int64_t end = is_filtered() ? window.end : clock(times[last - 1]);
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
    const Strings& strings = partition_.strings;
    summary_.lanes.push_back({0, lane.device, index, std::string(strings[lane.group]),
                              std::string(strings[lane.name]), std::string(strings[lane.unit]),
                              static_cast<int64_t>(last - inside), min, max, std::clamp(mean, min, max)});
  }

  const Partition& partition_;
  const Selection& selection_;
  Interval window_{INT64_MIN, INT64_MAX};
  std::optional<Interval> selected_time_;
  std::vector<bool> step_has_work_;
  ByName<DurationsBuilder> durations_;
  Summary summary_;
};

template <class Rows>
void move_rows(Rows& into, Rows& from) {
  into.insert(into.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

Summary summarise(const Partition& partition, const Selection& selection) {
  const log::Stage stage("summarise");
  if (partition.derived.summary.empty() || !selection.is_everything())
    return Summariser(partition, selection).run();
  auto summary = unpack<Summary>(partition.derived.summary);
  summary.sources[0].problems = partition.info.problems;  // with the files as they are spelt this time
  return summary;
}

void keep_summary(Partition& partition) { partition.derived.summary = pack(summarise(partition)); }

void set_origin(Summary& summary, const Origin& origin) {
  auto source = summary.sources.extract(summary.sources.begin());
  source.key() = origin.id;
  source.mapped().origin = origin;
  summary.sources.insert(std::move(source));
  for (auto& row : summary.devices) row.source = origin.id;
  for (auto& row : summary.steps) row.source = origin.id;
  for (auto& row : summary.lanes) row.source = origin.id;
}

void merge(Summary& into, Summary other) {
  into.sources.merge(other.sources);
  move_rows(into.devices, other.devices);
  move_rows(into.steps, other.steps);
  move_rows(into.lanes, other.lanes);
  into.work.merge(other.work);  // leaves behind the names that both have
  for (const auto& [name, durations] : other.work) into.work[name].merge(durations);
}

}  // namespace accelscope
