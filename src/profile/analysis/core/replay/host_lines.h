#pragma once

#include "profile/analysis/core/replay/graph_writer.h"
#include "profile/analysis/core/replay/host_calls.h"

namespace accelscope::replay {

// One line of the host's work, as a chain of nodes.
class HostLine {
 public:
  explicit HostLine(GraphWriter& graph) : graph_(&graph) {}

  void add_stall(Stall stall) { stalls_.push_back(stall); }
  void charge_profiler(int64_t ns);
  bool has_stall_before(int64_t time) const {
    return next_ < stalls_.size() && stalls_[next_].time.start < time;
  }

  // The line does nothing until a moment of another line.
  void wait_for(const Moment& other);
  // The line is blocked until `end` by device work. What is left after that work has ended goes to `cause`.
  void wait_for(std::span<const Moment> work, Dependency kind, int64_t end, Node rest);
  // Adds the host's work and stalls up to `time`. They lead up to that slice, and to work with that label.
  void advance(int64_t time, Row slice, uint32_t label);

  const Moment& now() const { return now_; }

 private:
  void add(Row slice, uint32_t label, Cause cause, int64_t end);

  GraphWriter* graph_;
  Moment now_;
  std::optional<Moment> other_;  // the next node's second edge
  std::vector<Stall> stalls_;    // by start
  size_t next_ = 0;
  int64_t profiler_ns_ = 0;  // not yet given to a node
};

}  // namespace accelscope::replay
