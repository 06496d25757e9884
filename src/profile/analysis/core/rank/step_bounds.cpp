#include "profile/analysis/core/rank/step_bounds.h"
#include "base/pieces.h"

namespace accelscope {
namespace {

struct StepExtent {
  Interval marked;
  int64_t end = marked.end;
  const Work* first = nullptr;        // the step's earliest work
  std::vector<int64_t> earlier_ends;  // of work that was launched before the step and belongs to no step

  void add(const Work& work) {
    end = std::max(end, work.time.end);
    if (first == nullptr || work.time.start < first->time.start) first = &work;
  }

  void merge(const StepExtent& later) {
    if (later.first != nullptr) add(*later.first);
    end = std::max(end, later.end);
    earlier_ends.insert(earlier_ends.end(), later.earlier_ends.begin(), later.earlier_ends.end());
  }
};

// The range used as the marker in a profile that has no steps.
Interval range_of_job(const Partition& partition, std::span<const DeviceWork> devices) {
  if (const auto host = range_of_host(partition)) return *host;
  std::optional<Interval> starts;
  for (const DeviceWork& device : devices) {
    if (!device.work.empty()) extend(starts, device.work[0].time);
  }
  return starts.value_or(Interval{0, 0});
}

// What a piece of one device's work adds to the extents, by step.
std::map<size_t, StepExtent> extents_in(std::span<const Work> piece, std::span<const StepMark> marks,
                                        const Steps& steps, std::span<const StepExtent> extents) {
  const bool is_marked_on_host = marks.empty() || marks[0].device == kHost;
  std::map<size_t, StepExtent> found;
  auto last = found.end();
  const auto extent_of = [&](size_t step) -> StepExtent& {
    if (last == found.end() || last->first != step)
      last = found.try_emplace(step, StepExtent{extents[step].marked}).first;
    return last->second;
  };
  for (const Work& work : piece) {
    if (steps.is_before_capture(work)) {
      if (is_marked_on_host) extent_of(0).earlier_ends.push_back(work.time.end);
    } else if (const auto step = marks.empty() ? 0 : steps.launching_step(work)) {
      extent_of(*step).add(work);
    } else if (is_marked_on_host) {
      const auto next =
          std::ranges::upper_bound(extents, steps.launch_time(work.slice).value_or(work.time.start), {},
                                   [](const StepExtent& one) { return one.marked.start; });
      if (next != extents.end()) extent_of(next - extents.begin()).earlier_ends.push_back(work.time.end);
    }
  }
  return found;
}

// When a step begins if the step before it is not in the profile. `busy_until` is when the work of any
// earlier steps ended.
int64_t first_beginning(const Partition& partition, const Launches& launches, const StepExtent& step,
                        int64_t busy_until) {
  int64_t begin = std::max(step.marked.start, busy_until);
  for (const int64_t end : step.earlier_ends) {
    // Earlier work that outlasts the step runs beside the step, and so does not delay it.
    if (end < step.end) begin = std::max(begin, end);
  }
  // A device starts queued work within microseconds. A far longer delay means that the device was busy with
  // earlier work that the profile lacks, such as a kernel already running when the capture began, so the step
  // begins with its own first work. There are two exceptions: if the first launch came late in the step, the
  // missing work may be the step's own; and Ascend's profilers wait for the device before they begin.
  constexpr int64_t kLongestLaunchDelay = 1'000'000;
  const Row call = step.first == nullptr ? kNoRow : launches.call_of(step.first->slice);
  if (call == kNoRow || partition.info.step_rule == StepRule::by_window) return begin;
  const int64_t queued = partition.info.clock(partition.slices.ts[call] + partition.slices.dur[call]);
  const bool was_held_up = queued - step.marked.start <= step.marked.length() / 2 &&
                           step.first->time.start - std::max(begin, queued) > kLongestLaunchDelay;
  return was_held_up ? step.first->time.start : begin;
}

}  // namespace

std::optional<Interval> range_of_host(const Partition& partition) {
  const Slices& slices = partition.slices;
  const auto find = [&](size_t begin, size_t end) {
    std::optional<Interval> range;
    partition.for_each_slice(begin, end, [&](const Track& track, Row row) {
      if (slices.kind[row] >= Kind::call && slices.kind[row] <= Kind::annotation)
        extend(range, time_of(slices, track, row));
    });
    return range;
  };
  std::optional<Interval> all;
  for (const std::optional<Interval>& range : Cuts::pieces(partition.first_device_slice()).map(find)) {
    if (range) extend(all, *range);
  }
  return all;
}

std::vector<Interval> find_step_bounds(const Partition& partition, const Launches& launches,
                                       const Steps& steps, std::span<const DeviceWork> devices) {
  const std::span<const StepMark> marks = partition.steps;
  std::vector<StepExtent> extents;
  for (const StepMark& mark : marks) extents.push_back({interval_of(mark, partition)});
  if (marks.empty()) extents.push_back({range_of_job(partition, devices)});

  for (const DeviceWork& device : devices) {
    const auto find = [&](size_t begin, size_t end) {
      return extents_in(std::span(device.work).subspan(begin, end - begin), marks, steps, extents);
    };
    for (const auto& piece : Cuts::pieces(device.work.size()).map(find)) {
      for (const auto& [step, extent] : piece) extents[step].merge(extent);
    }
  }

  std::vector<Interval> bounds;
  std::map<int32_t, size_t> last_of;  // Steps that devices mark follow one another on each device.
  for (size_t step = 0; step < extents.size(); ++step) {
    const auto [last, is_first] = last_of.try_emplace(marks.empty() ? kHost : marks[step].device, step);
    const size_t before = std::exchange(last->second, step);
    int64_t begin = is_first ? INT64_MIN : bounds[before].end;
    if (is_first || !is_next_step(marks[before].number, marks[step].number))
      begin = first_beginning(partition, launches, extents[step], begin);
    bounds.push_back({begin, std::max(begin, extents[step].end)});
  }
  return bounds;
}

}  // namespace accelscope
