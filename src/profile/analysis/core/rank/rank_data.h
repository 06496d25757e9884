#pragma once

#include "profile/analysis/core/rank/gaps.h"
#include "profile/analysis/core/rank/selection.h"
#include "profile/analysis/core/rank/steps.h"
#include "profile/analysis/core/summary.h"

namespace accelscope {

// What one device did in the part of the profile that was selected.
struct DeviceData {
  // Without the backlog, which has no operators and would weigh lists by how far ahead the host happened to
  // be.
  std::span<const Work> launched_work() const { return without_backlog ? *without_backlog : work; }

  DeviceId id;
  Buffer<Work> work;                             // in order of start, and never empty
  std::optional<Buffer<Work>> with_other_steps;  // if steps are chosen
  std::optional<IntervalSet> chosen_spans;       // likewise
  std::optional<Buffer<Work>> without_backlog;
  StepTimes step_times;
  Buffer<Gap> gaps;
  IdleTimes idle;
};

// What all topics share of one rank. Each topic summarises from it.
struct RankData {
  // The partition must outlive it.
  RankData(const Partition& partition, const Selection& selection);
  RankData(const RankData&) = delete;
  RankData& operator=(const RankData&) = delete;

  // Adds the call tree with leaf_of(), the gaps, and the totals of the devices and of their work. It is apart
  // so that the replay's graph, which needs none of them, can be built meanwhile.
  void complete();

  // The work's leaf in the summary's call tree, or the root if it is not selected.
  uint32_t leaf_of(Row slice) const { return leaves[slice - first_device_slice]; }

  // Whether the time lies in the window, and in the marker of a chosen step if steps are chosen.
  bool selects_host_time(int64_t time) const;

  const Partition& partition;
  std::optional<NumberSet> chosen_steps;
  bool is_filtered;
  Interval window;  // of --from and --to
  Launches launches;
  HostStalls stalls;
  std::optional<Steps> steps;         // always set; it is made once the work is known
  std::vector<Interval> step_bounds;  // for each of Partition::steps
  std::vector<std::pair<Interval, int64_t>>
      selected_steps;  // their time within the window, and their numbers
  std::optional<Interval>
      sample_window;  // for counters and allocations; empty if the selection leaves nothing
  std::vector<DeviceData> devices;
  Row first_device_slice;
  Buffer<uint32_t> leaves;
  Summary summary;  // with no topic's state yet
};

}  // namespace accelscope
