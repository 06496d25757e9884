#pragma once

#include "profile/analysis/core/rank/rank_data.h"
#include "profile/analysis/core/replay/graph.h"
#include "profile/analysis/core/replay/profiler_cost.h"
#include "profile/model/names/vendor_names.h"

namespace accelscope::replay {

// A piece of device work, or a wait that was put on a stream.
struct DeviceTask {
  Work work;
  uint32_t stream;  // its track
  Row launch;       // the call, else the operator; kNoRow if the profile has neither
};

// A moment at which the host deals with a device. Between two of them it only takes time.
struct HostCall {
  int64_t time;
  int64_t ns;
  Row slice;
  uint32_t track;
  uint32_t first_task = 0;
  uint32_t end_task = 0;
  uint32_t profiler_ns = 0;  // of the events on its track since the call before
  Row feeder = kNoRow;       // the operator on another thread that queued this call
  CallRole role = CallRole::other;
  bool is_call = false;  // and no operator
  bool is_feeder = false;
  bool follows_silence = false;  // Nothing is recorded on its track for a long pause before it.
};

constexpr int64_t kLongPause = 500'000;

// Time in which a thread is kept from launching.
struct Stall {
  Interval time;
  Row slice;
  uint32_t track;
  Cause cause;
};

// Threads that take turns, as the main thread and autograd's do, are one line of work. Any other thread that
// deals with a device has a line of its own.
constexpr uint32_t kMainLine = 0;

// What the replay needs of one rank's host. Times are as users see them.
struct HostCalls {
  HostCalls(const RankData& rank, const ProfilerCost& cost);

  Buffer<DeviceTask> tasks;  // by launch and start; those with no launch come last
  size_t launched_tasks = 0;
  Buffer<HostCall> calls;     // by time
  std::vector<Stall> stalls;  // by start
  std::vector<uint32_t> line_of_track;
  uint32_t lines = 1;
};

}  // namespace accelscope::replay
