#pragma once

#include <set>

#include "profile/analysis/core/rank/rank_data.h"
#include "profile/analysis/counters/counters.h"

namespace accelscope {

// The kernel, the operator and the step during which each counter is highest on average.
class CounterPeaks {
 public:
  // Of a device's kernels and operators, only this many of the longest in total are looked at.
  static constexpr size_t kMostNames = 16;

  explicit CounterPeaks(const RankData& rank);

  void find_highest(CounterSummary::Statistics& counter) const;

 private:
  // The times at which one kernel, operator or step ran.
  struct NamedIntervals {
    struct Run {
      int64_t start;
      int64_t latest_end;  // of this and all before it
      int64_t ns_before;
      int64_t ns;
    };

    std::string name;
    std::vector<Run> runs;

    void add(Interval time);
  };

  // Of one device.
  struct Longest {
    std::vector<NamedIntervals> kernels;
    std::vector<NamedIntervals> operators;
  };

  Longest longest_of(std::span<const Work> work) const;
  std::vector<NamedIntervals> longest(std::span<const Work> work, std::span<const StringId> names) const;
  template <class Visit>
  void for_each_stretch(const CounterTrack& counter, const NamedIntervals& intervals, Visit visit) const;
  std::optional<CounterSummary::During> during(const CounterTrack& counter,
                                               const NamedIntervals& intervals) const;
  std::optional<CounterSummary::During> highest_step(const CounterTrack& counter) const;

  const Partition& partition_;
  const Launches& launches_;
  std::map<int32_t, Longest> by_device_;             // of those with counters
  std::vector<std::pair<Interval, int64_t>> steps_;  // with their numbers
  NamedIntervals all_steps_;                         // a run for each
};

}  // namespace accelscope
