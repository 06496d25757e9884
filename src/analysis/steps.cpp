#include "analysis/steps.h"

#include "analysis/durations.h"

namespace accelscope {
namespace {

std::span<const Track> tracks_of(const Partition& partition, int64_t device) {
  const auto range = std::ranges::equal_range(partition.tracks, device, {}, &Track::device);
  return {range.begin(), range.end()};
}

StepTime& made(std::optional<StepTime>& time) { return time ? *time : time.emplace(); }

}  // namespace

Interval interval_of(const StepMark& step, const Partition& partition) {
  const std::span<const Track> tracks = tracks_of(partition, step.device);
  const Clock& clock = tracks.empty() ? partition.info.clock : tracks.front().clock;
  return {clock(step.start), clock(step.end)};
}

DeviceSteps::DeviceSteps(const Partition& partition, int32_t device)
    : partition_(partition), tracks_(tracks_of(partition, device)) {
  if (partition.steps.empty()) return;
  find_launches();
  find_windows(device);
}

// With a task queue the launch call comes later than its operator, perhaps after the step has ended.
// So where operators are linked to their work, calls are not asked.
void DeviceSteps::find_launches() {
  const Row first = tracks_.front().begin;
  launched_at_.resize(tracks_.back().end - first);
  std::ranges::fill(launched_at_, kNotLaunched);
  const bool has_operators = std::ranges::count(partition_.flows, FlowKind::dispatch, &Flow::kind) > 0;
  const FlowKind wanted = has_operators ? FlowKind::dispatch : FlowKind::launch;
  for (const Flow& flow : partition_.flows) {
    if (flow.kind != wanted || flow.to < first || flow.to >= tracks_.back().end) continue;
    launched_at_[flow.to - first] = std::min(launched_at_[flow.to - first], partition_.slices.ts[flow.from]);
  }
}

// A window runs from the first task that the step launched to its last task's end, or its own if later.
void DeviceSteps::find_windows(int32_t device) {
  const Slices& slices = partition_.slices;
  std::vector<std::optional<Interval>> launched(partition_.steps.size());
  bool has_launches = false;
  for (const Track& track : tracks_) {
    for (Row row = track.begin; row < track.end; ++row) {
      const int64_t launch = launched_at_[row - tracks_.front().begin];
      if (launch == kNotLaunched || partition_.is_outlier(row)) continue;
      has_launches = true;
      if (const auto step = step_running_at(launch)) {
        extend(launched[*step], {track.clock(slices.ts[row]), track.clock(slices.ts[row] + slices.dur[row])});
      }
    }
  }
  for (size_t step = 0; step < partition_.steps.size(); ++step) {
    const StepMark& mark = partition_.steps[step];
    Interval time = interval_of(mark, partition_);
    if (const std::optional<Interval>& tasks = launched[step]) {
      time = {tasks->start, std::max(tasks->end, time.end)};
    } else if (mark.device == kHost ? has_launches : mark.device != device) {
      continue;
    }
    windows_.push_back(
        {step, time, windows_.empty() ? time.end : std::max(time.end, windows_.back().latest_end)});
  }
}

std::optional<size_t> DeviceSteps::step_running_at(int64_t host_ts) const {
  const std::span<const StepMark> steps = partition_.steps;
  // Work comes in order, so the step is nearly always the last one found.
  if ((steps_begun_ > 0 && host_ts < steps[steps_begun_ - 1].start) ||
      (steps_begun_ < steps.size() && host_ts >= steps[steps_begun_].start)) {
    steps_begun_ =
        static_cast<size_t>(std::ranges::upper_bound(steps, host_ts, {}, &StepMark::start) - steps.begin());
  }
  if (steps_begun_ == 0 || steps[steps_begun_ - 1].device != kHost || host_ts >= steps[steps_begun_ - 1].end)
    return std::nullopt;
  return steps_begun_ - 1;
}

// Where windows overlap, the earlier one.
std::optional<size_t> DeviceSteps::window_holding(int64_t ts) const {
  const auto window = std::ranges::upper_bound(windows_, ts, {}, &Window::latest_end);
  return window != windows_.end() && window->time.start <= ts ? std::optional(window->step) : std::nullopt;
}

std::optional<size_t> DeviceSteps::step_of(const Work& work) const {
  if (partition_.steps.empty()) return std::nullopt;
  const int64_t launch = launched_at_[work.slice - tracks_.front().begin];
  const bool by_launch = partition_.info.step_rule == StepRule::by_launch && launch != kNotLaunched;
  return by_launch ? step_running_at(launch) : window_holding(work.time.start);
}

std::vector<std::optional<StepTime>> DeviceSteps::times(std::span<const Work> sorted_work) const {
  std::vector<std::optional<StepTime>> times(partition_.steps.size());
  if (times.empty()) return times;
  if (partition_.info.step_rule == StepRule::by_launch) {
    share_by_launch(sorted_work, times);
  } else {
    share_by_window(sorted_work, times);
  }
  return times;
}

void DeviceSteps::share_by_launch(std::span<const Work> sorted_work,
                                  std::vector<std::optional<StepTime>>& times) const {
  std::vector<Buffer<Work>> by_step(times.size());
  for (const Work& work : sorted_work) {
    const auto step = step_of(work);
    if (!step) continue;
    by_step[*step].push_back(work);
    StepTime& time = made(times[*step]);
    if (work.kind == Kind::copy) continue;
    extend(time.ranges, work.time);
    if (!time.first_kernel) time.first_kernel = work.time.start;
  }
  for (size_t step = 0; step < times.size(); ++step) {
    if (std::optional<StepTime>& time = times[step]) time->time = measure(by_step[step]);
  }
}

void DeviceSteps::share_by_window(std::span<const Work> sorted_work,
                                  std::vector<std::optional<StepTime>>& times) const {
  const auto share = [&](const IntervalSet& set, int64_t Breakdown::* field) {
    const bool is_kernels = field == &Breakdown::compute || field == &Breakdown::communication;
    for (const Interval& range : set.intervals()) {
      const auto step = window_holding(range.start);
      if (!step) continue;
      StepTime& time = made(times[*step]);
      time.time.*field += range.length();
      if (is_kernels || field == &Breakdown::free) extend(time.ranges, range);
      if (is_kernels) time.first_kernel = std::min(time.first_kernel.value_or(INT64_MAX), range.start);
      if (field != &Breakdown::communication && field != &Breakdown::free) time.time.span += range.length();
    }
  };
  const BreakdownSets sets(sorted_work);
  share(sets.compute, &Breakdown::compute);
  share(sets.communication, &Breakdown::communication);
  share(sets.exposed_communication, &Breakdown::exposed_communication);
  share(sets.exposed_copy, &Breakdown::exposed_copy);
  share(sets.idle, &Breakdown::idle);
  share(sets.free, &Breakdown::free);

  for (const Work& work : sorted_work) {
    if (work.kind != Kind::communication ||
        !partition_.strings[partition_.slices.name[work.slice]].starts_with("hcom_receive")) {
      continue;
    }
    if (const auto step = step_of(work)) {
      StepTime& time = made(times[*step]);
      time.bubble = saturating_add(time.bubble, work.time.length());
    }
  }
}

}  // namespace accelscope
