#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/breakdown.h"

namespace accelscope {

// What one device did in one step.
struct StepTime {
  Breakdown time;
  int64_t bubble = 0;              // summed receives of a pipeline
  std::optional<Interval> ranges;  // the hull of its compute, communication and free time
  std::optional<int64_t> first_kernel;
};

// Shares one device's time among a partition's steps, by the partition's rule.
// A step is named by its index in Partition::steps.
class DeviceSteps {
 public:
  DeviceSteps(const Partition& partition, int32_t device);

  std::optional<size_t> step_of(const Work& work) const;

  // By step. Empty for a step in which the device did nothing.
  std::vector<std::optional<StepTime>> times(std::span<const Work> sorted_work) const;

 private:
  struct Window {
    size_t step;
    Interval time;
    int64_t latest_end;  // of this window and all before it
  };

  void find_launches();
  void find_windows(int32_t device);
  std::optional<size_t> step_running_at(int64_t host_ts) const;
  std::optional<size_t> window_holding(int64_t ts) const;
  void share_by_launch(std::span<const Work> sorted_work, std::vector<std::optional<StepTime>>& times) const;
  void share_by_window(std::span<const Work> sorted_work, std::vector<std::optional<StepTime>>& times) const;

  static constexpr int64_t kNotLaunched = INT64_MAX;

  const Partition& partition_;
  std::span<const Track> tracks_;
  Buffer<int64_t> launched_at_;  // for each of the device's slices, in source time
  std::vector<Window> windows_;
  mutable size_t steps_begun_ = 0;
};

// In the time that users see.
Interval interval_of(const StepMark& step, const Partition& partition);

}  // namespace accelscope
