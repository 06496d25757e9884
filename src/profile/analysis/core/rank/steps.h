#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "profile/analysis/core/rank/breakdown.h"
#include "profile/analysis/core/rank/launches.h"

namespace accelscope {

// What one device did in one step.
struct StepTime {
  Breakdown time;
  int64_t bubble = 0;              // the pipeline bubble: the summed time of its receives
  std::optional<Interval> ranges;  // the hull of its compute, communication and free time
  std::optional<int64_t> first_kernel;
};

// By step. A step in which the device did nothing has no entry.
using StepTimes = std::map<size_t, StepTime>;

// Assigns a partition's device work to steps, by the partition's StepRule: either to the step that launched
// the work, or to the step whose window holds the work's start. A step is named by its index in
// Partition::steps.
class Steps {
 public:
  Steps(const Partition& partition, const Launches& launches, std::span<const DeviceWork> devices);

  std::optional<size_t> step_of(const Work& work) const { return if_step(owners_[work.slice - first_]); }

  bool is_before_capture(const Work& work) const { return owners_[work.slice - first_] == kBeforeCapture; }

  // The step whose marker was open on the host when the work was launched, else step_of().
  std::optional<size_t> launching_step(const Work& work) const {
    const Row launch =
        partition_.info.step_rule == StepRule::by_launch ? kNoRow : launches_.launcher_of(work.slice);
    return if_step(launch != kNoRow ? step_running_at(launch) : owners_[work.slice - first_]);
  }

  // When the slice's launch began, with the partition's clock applied. Empty if the launch is not in the
  // profile.
  std::optional<int64_t> launch_time(Row slice) const;

  StepTimes times(int32_t device, std::span<const Work> sorted_work) const;

 private:
  static constexpr uint32_t kBeforeCapture = UINT32_MAX - 1;
  static constexpr uint32_t kNoStep = UINT32_MAX;

  static std::optional<size_t> if_step(uint32_t step) {
    return step < kBeforeCapture ? std::optional<size_t>(step) : std::nullopt;
  }

  class Windows {
   public:
    void add(size_t step, Interval time);
    // The step whose window holds `ts`. Where windows overlap, the earlier step wins.
    std::optional<size_t> holding(int64_t ts) const;

   private:
    struct Window {
      size_t step;
      int64_t start;
      int64_t latest_end;  // of this window and all before it
    };

    std::vector<Window> windows_;
  };

  uint32_t step_running_at(Row launch) const;  // or kNoStep
  void find_windows(const DeviceWork& device);
  const Windows& windows_of(int32_t device) const;
  StepTimes share_by_launch(std::span<const Work> sorted_work) const;
  StepTimes share_by_window(const Windows& windows, std::span<const Work> sorted_work) const;

  const Partition& partition_;
  const Launches& launches_;
  Row first_;
  Buffer<uint32_t> owners_;             // the step of each device slice
  std::map<int32_t, Windows> windows_;  // by device; a device with none uses those of kHost
};

// The time of a step's marker, with its host's or device's clock applied.
Interval interval_of(const StepMark& step, const Partition& partition);

}  // namespace accelscope
