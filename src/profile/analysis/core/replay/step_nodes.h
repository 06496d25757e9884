#pragma once

#include "profile/analysis/core/replay/graph_writer.h"
#include "profile/analysis/core/replay/host_calls.h"
#include "profile/analysis/core/step_time.h"

namespace accelscope::replay {

// The steps that a rank's graph covers, and the nodes at which each begins and ends.
class StepNodes {
 public:
  StepNodes(const RankData& rank, const HostCalls& host, const JobStepTime& step_time);
  StepNodes(const StepNodes&) = delete;
  StepNodes& operator=(const StepNodes&) = delete;

  // Time 0 of the graph, as users see it. All other times count from it.
  int64_t start() const { return start_; }
  Interval since_start(Interval time) const { return {time.start - start_, time.end - start_}; }
  int64_t first_begin() const { return steps_[0].bounds.start; }
  int64_t last_end() const { return end_; }
  int64_t count() const { return std::ssize(steps_); }

  // When each marker starts and ends on the host, in order. The caller fills in the moments.
  std::span<const std::pair<int64_t, Moment*>> markers() const { return markers_; }
  void add_to_step(const DeviceTask& task, Moment end);
  // Once all else is in the graph. Gives the steps that count.
  std::vector<RankLayout::Step> add_nodes(GraphWriter& graph) const;

 private:
  // A step from the first that counts to the last.
  struct StepPlan {
    int64_t number;
    Interval bounds;
    std::optional<Interval> marked;  // on the host
    int32_t device;                  // that marks it, or kHost
    bool counts;
    Moment marker_start;
    Moment marker_end;
    std::map<uint32_t, Moment> last_work;  // by stream
  };

  const RankData& rank_;
  int64_t start_ = 0;
  int64_t end_ = 0;
  std::vector<StepPlan> steps_;
  size_t first_step_ = 0;
  std::vector<std::pair<int64_t, Moment*>> markers_;
  Moment* latest_ = nullptr;                // the last_work that was added to last
  std::pair<size_t, uint32_t> latest_key_;  // its step and stream
};

}  // namespace accelscope::replay
