#pragma once

#include <string>

#include "profile/analysis/core/rank/breakdown.h"
#include "profile/analysis/core/rank/launches.h"
#include "profile/analysis/core/tally.h"
#include "profile/model/by_string.h"
#include "profile/model/names/vendor_names.h"

namespace accelscope {

enum class IdleCause : uint8_t {
  host_late,
  synchronisation,
  data_loader,
  garbage_collection,
  allocator,
  compilation,
  profiler,
  stream_wait,
  kernel_gap,
  unexplained
};

constexpr std::array<std::string_view, 10> kIdleCauses{
    "host-late",   "synchronisation", "data-loader", "garbage-collection", "allocator",
    "compilation", "profiler",        "stream-wait", "kernel-gap",         "unexplained"};
constexpr const auto& names_of(IdleCause /*any*/) { return kIdleCauses; }
constexpr std::string_view name_of(IdleCause cause) { return kIdleCauses.at(static_cast<size_t>(cause)); }
constexpr bool is_fault_of_host(IdleCause cause) { return cause <= IdleCause::profiler; }

// A device's idle time by cause.
struct IdleTimes {
  std::array<Tally, kIdleCauses.size()> tallies{};

  Tally& operator[](IdleCause cause) { return tallies[static_cast<size_t>(cause)]; }
  const Tally& operator[](IdleCause cause) const { return tallies[static_cast<size_t>(cause)]; }
  void fields(auto& f) { f.by_name(1, tallies, kIdleCauses); }
};

// Shorter kernels take about as long to start as to run.
constexpr int64_t kTinyKernelNs = 5000;

// The time in which the host did things that keep it from launching, on any thread.
struct HostStalls {
  struct Stall {
    Interval time;
    Row slice;
    HostStall kind;
  };

  explicit HostStalls(const Partition& partition);

  IntervalSet synchronising;
  IntervalSet loading_data;
  IntervalSet collecting_garbage;
  IntervalSet allocating;
  IntervalSet compiling;
  IntervalSet profiling;
  Buffer<Stall> all;  // by start

  std::vector<int64_t> lost_launches;  // the times of those whose kernels were not recorded, in order
};

// A stretch in which a device ran nothing.
struct Gap {
  Interval time;
  Row next;  // the work that ends it
  // The innermost host slice that covers half of it, if the host was at fault or blocked.
  Row activity = kNoRow;
  int64_t blamed = 0;                        // on the cause
  IdleCause cause = IdleCause::unexplained;  // of most of it
  bool is_before_tiny_kernel = false;
};

constexpr const char* kUntracedCode = "(code between the recorded calls)";

// Finds a device's gaps, and shares each out among the causes in `idle`. With `within`, only the gaps in that
// time count.
//
// A device idles either because its next work is not launched yet, or although it is. So the launch of the
// work after the gap decides:
//
//   host    [launch B]                         [ data loader ][launch C]
//   device  [     A     ]..[     B     ]................................[  C  ]
//                       queued in time             launched late
//
// A queued gap is the device's own: the pause between two kernels, or a wait for another stream. A late
// launch is the host's, and goes first to the stalls that overlap the gap, then to earlier synchronising,
// which used up the host's lead, and the rest to `host-late`.
Buffer<Gap> explain_gaps(const Partition& partition, const Launches& launches, const HostStalls& stalls,
                         std::span<const Work> sorted_work, const std::optional<IntervalSet>& within,
                         IdleTimes& idle);

// The innermost slice on the track of `origin` that covers half of the time, or kNoRow.
Row activity_during(const Partition& partition, Interval time, Row origin);
std::string activity_name(const Partition& partition, Row activity);

}  // namespace accelscope
