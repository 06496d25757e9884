#include "profile/analysis/core/rank/steps.h"

#include "base/pieces.h"
#include "profile/analysis/core/durations.h"
#include "profile/analysis/core/rank/backlog.h"

namespace accelscope {
namespace {

std::span<const Track> tracks_of(const Partition& partition, int64_t device) {
  const auto range = std::ranges::equal_range(partition.tracks, device, {}, &Track::device);
  return {range.begin(), range.end()};
}

struct WorkBySteps {
  std::map<size_t, std::vector<std::span<const Work>>> by_step;  // one span each, unless they mix
  bool do_steps_mix = false;
};

WorkBySteps group_by_step(const Steps& steps, std::span<const Work> sorted_work) {
  // Adjacent work of one step.
  struct Run {
    size_t step;
    size_t begin;
    size_t end;
    int64_t latest_end;
  };
  constexpr size_t kNone = SIZE_MAX;
  const auto runs = gather_from_pieces<Run>(sorted_work.size(), [&](size_t begin, size_t end, auto& found) {
    for (size_t at = begin; at < end;) {
      Run run{steps.step_of(sorted_work[at]).value_or(kNone), at, at, INT64_MIN};
      for (; at < end && steps.step_of(sorted_work[at]).value_or(kNone) == run.step; run.end = ++at)
        run.latest_end = std::max(run.latest_end, sorted_work[at].time.end);
      found.push_back(run);
    }
  });
  WorkBySteps result;
  size_t last_step = kNone;
  int64_t latest_end = INT64_MIN;
  for (const Run& run : runs) {
    const Work* first = &sorted_work[run.begin];
    const bool goes_on = run.step == std::exchange(last_step, run.step);
    result.do_steps_mix |= !goes_on && (first->time.start < latest_end || result.by_step.contains(run.step));
    latest_end = std::max(latest_end, run.latest_end);
    if (run.step == kNone) continue;
    std::vector<std::span<const Work>>& own = result.by_step[run.step];
    if (!goes_on) own.emplace_back(first, 0);
    own.back() = {own.back().data(), sorted_work.data() + run.end};
  }
  return result;
}

}  // namespace

Interval interval_of(const StepMark& step, const Partition& partition) {
  const std::span<const Track> tracks = tracks_of(partition, step.device);
  const Clock& clock = tracks.empty() ? partition.info.clock : tracks.front().clock;
  return {clock(step.start), clock(step.end)};
}

void Steps::Windows::add(size_t step, Interval time) {
  windows_.push_back(
      {step, time.start, windows_.empty() ? time.end : std::max(time.end, windows_.back().latest_end)});
}

std::optional<size_t> Steps::Windows::holding(int64_t ts) const {
  const auto window = std::ranges::upper_bound(windows_, ts, {}, &Window::latest_end);
  return window != windows_.end() && window->start <= ts ? std::optional(window->step) : std::nullopt;
}

Steps::Steps(const Partition& partition, const Launches& launches, std::span<const DeviceWork> devices)
    : partition_(partition), launches_(launches), first_(partition.first_device_slice()) {
  owners_ = filled_buffer(partition.slices.size() - first_, kNoStep);
  windows_[kHost];
  for (size_t step = 0; step < partition.steps.size(); ++step)
    windows_[partition.steps[step].device].add(step, interval_of(partition.steps[step], partition));

  const bool is_by_launch = partition.info.step_rule == StepRule::by_launch;
  for (const DeviceWork& device : devices) {
    if (!partition.steps.empty()) {
      const bool are_on_host = partition.steps[0].device == kHost;
      if (are_on_host) find_windows(device);
      const Windows& windows = windows_of(device.device);
      for_each_piece(device.work.size(), [&](size_t begin, size_t end) {
        for (const Work& work : std::span(device.work).subspan(begin, end - begin)) {
          const Row launch = is_by_launch && are_on_host ? launches.launcher_of(work.slice) : kNoRow;
          owners_[work.slice - first_] =
              launch != kNoRow ? step_running_at(launch)
                               : static_cast<uint32_t>(windows.holding(work.time.start).value_or(kNoStep));
        }
      });
    }
    if (!is_by_launch) continue;
    for (const Row slice : find_backlog(partition, launches, device))
      owners_[slice - first_] = kBeforeCapture;
  }
}

// A step's window on a device runs from the start of the first task that the step launched to the end of the
// last, or to the end of the step's marker if that is later.
void Steps::find_windows(const DeviceWork& device) {
  using Launched = std::map<uint32_t, std::optional<Interval>>;  // by step
  const auto find = [&](size_t begin, size_t end) {
    Launched launched;
    auto last = launched.end();
    partition_.for_each_slice(device.begin + begin, device.begin + end, [&](const Track& track, Row row) {
      const Row launch = launches_.launcher_of(row);
      if (launch == kNoRow) return;
      const auto step = step_running_at(launch);
      if (last == launched.end() || last->first != step) last = launched.try_emplace(step).first;
      extend(last->second, time_of(partition_.slices, track, row));
    });
    return launched;
  };
  Launched all;
  for (const Launched& piece : Cuts::pieces(device.end - device.begin).map(find)) {
    for (const auto& [step, tasks] : piece) extend(all[step], *tasks);
  }
  for (const auto& [step, tasks] : all) {
    Windows& windows = windows_[device.device];
    if (step != kNoStep)
      windows.add(step,
                  {tasks->start, std::max(tasks->end, interval_of(partition_.steps[step], partition_).end)});
  }
}

const Steps::Windows& Steps::windows_of(int32_t device) const {
  const auto own = windows_.find(device);
  return own != windows_.end() ? own->second : windows_.at(kHost);
}

uint32_t Steps::step_running_at(Row launch) const {
  const std::span<const StepMark> steps = partition_.steps;
  const int64_t host_ts = partition_.slices.ts[launch];
  // Work comes in order, so the step is nearly always the last one that this thread found.
  thread_local size_t begun = 0;
  if (begun > steps.size() || (begun > 0 && host_ts < steps[begun - 1].start) ||
      (begun < steps.size() && host_ts >= steps[begun].start)) {
    begun =
        static_cast<size_t>(std::ranges::upper_bound(steps, host_ts, {}, &StepMark::start) - steps.begin());
  }
  if (begun == 0 || steps[begun - 1].device != kHost || host_ts >= steps[begun - 1].end) return kNoStep;
  return static_cast<uint32_t>(begun - 1);
}

std::optional<int64_t> Steps::launch_time(Row slice) const {
  const Row launch = launches_.launcher_of(slice);
  if (launch == kNoRow) return std::nullopt;
  return partition_.info.clock(partition_.slices.ts[launch]);
}

StepTimes Steps::times(int32_t device, std::span<const Work> sorted_work) const {
  if (partition_.steps.empty()) return {};
  return partition_.info.step_rule == StepRule::by_launch ? share_by_launch(sorted_work)
                                                          : share_by_window(windows_of(device), sorted_work);
}

StepTimes Steps::share_by_launch(std::span<const Work> sorted_work) const {
  const auto [by_step, do_steps_mix] = group_by_step(*this, sorted_work);
  // If steps never interleave on the device, each can be measured from its own work alone, which is quicker.
  std::optional<BreakdownSets> all;
  if (do_steps_mix) all.emplace(sorted_work);
  StepTimes times;
  std::vector<std::function<void()>> tasks;
  for (const auto& [step, own] : by_step) {
    tasks.emplace_back([&, &time = times[step]] {
      Buffer<Work> joined;
      for (const std::span<const Work> run : own) {
        if (all) joined.append(run);
        for (const Work& one : run) {
          if (one.kind != Kind::copy) extend(time.ranges, one.time);
        }
      }
      time.time = all ? all->measure_parts({&joined, 1}) : measure(own[0]);
      if (time.ranges) time.first_kernel = time.ranges->start;
    });
  }
  in_parallel(tasks);
  return times;
}

StepTimes Steps::share_by_window(const Windows& windows, std::span<const Work> sorted_work) const {
  StepTimes times;
  const auto share = [&](const IntervalSet& set, int64_t Breakdown::* field) {
    const bool is_kernels = field == &Breakdown::compute || field == &Breakdown::communication;
    for (const Interval& range : set.intervals()) {
      const auto step = windows.holding(range.start);
      if (!step) continue;
      StepTime& time = times[*step];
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
      StepTime& time = times[*step];
      time.bubble = saturating_add(time.bubble, work.time.length());
    }
  }
  return times;
}

}  // namespace accelscope
