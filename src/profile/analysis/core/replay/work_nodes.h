#pragma once

#include "profile/analysis/core/replay/step_nodes.h"
#include "profile/analysis/core/replay/streams.h"
#include "profile/analysis/core/replay/work_labels.h"

namespace accelscope::replay {

// Adds a rank's device work to its graph, in the order of launch.
class WorkNodes {
 public:
  WorkNodes(const RankData& rank, const HostCalls& host, StepNodes& steps, GraphWriter& graph);

  void note_launch(std::span<const DeviceTask> tasks) {
    launch_ends_.push_back(tasks.back().work.time.end - steps_.start());
  }
  void add_tasks(std::span<const DeviceTask> tasks, const Moment& launch, size_t waits);
  // `launch` is null if the graph lacks it.
  void add_task(const DeviceTask& task, const Moment* launch, size_t waits);
  void add_unlaunched_until(int64_t time);
  void mark_read_back();

  const Streams::Entry* awaited_for_room(Interval call) const;
  const Streams& streams() const { return streams_; }
  WorkTraits& traits() { return traits_; }
  std::vector<RankLayout::EarlyStream> early_streams() const;

 private:
  // The delays that a device shows when nothing else holds it up.
  struct UsualDelays {
    explicit UsualDelays(const HostCalls& host);

    int64_t on_stream = 1'000;
    int64_t after_launch = 3'000;
  };

  // Something that a piece of work cannot start before.
  struct Before {
    Moment moment;
    Dependency kind;
    int64_t usual;  // the delay after it
  };

  void add_unlaunched(uint32_t stream, Row before);
  void add_edges(uint32_t stream, int64_t start, const Moment* launch, size_t waits);

  StepNodes& steps_;
  GraphWriter& graph_;
  Moment begin_;
  UsualDelays usual_;
  WorkTraits traits_;
  Streams streams_;
  std::vector<size_t> stream_waits_;  // those that the stream's next work must get past
  std::span<const DeviceTask> unlaunched_by_start_;
  std::vector<std::vector<const DeviceTask*>> unlaunched_;  // by stream; the next to add comes last
  Buffer<int64_t> launch_ends_;                             // when the work of each launch so far ended
  std::vector<NodeId> since_sync_;  // the work that was launched since the host last waited
  std::map<uint32_t, NodeId> early_streams_;
  std::vector<Streams::Entry> branch_ends_;
  std::vector<Streams::Entry> awaited_;
  std::vector<Before> before_;
};

}  // namespace accelscope::replay
