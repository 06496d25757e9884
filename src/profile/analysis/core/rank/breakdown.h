#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profile/analysis/core/intervals.h"
#include "profile/model/partition.h"

namespace accelscope {

// A kernel, a collective or a copy, with its track's clock applied to its time.
struct Work {
  Interval time;
  Row slice;
  Kind kind;
};

inline Interval time_of(const Slices& slices, const Track& track, Row row) {
  return {track.clock(slices.ts[row]), track.clock(slices.ts[row] + slices.dur[row])};
}

struct DeviceWork {
  int32_t device;
  Row begin;  // of its tracks' rows
  Row end;
  Buffer<Work> work;  // in order of start; time outliers are left out
};

// One entry for each device that has a track.
std::vector<DeviceWork> collect_work(const Partition& partition);

// Where a device's time went, in nanoseconds. Compute, the two exposed times and idle add up to the span.
struct Breakdown {
  int64_t span = 0;
  int64_t compute = 0;
  int64_t communication = 0;
  int64_t exposed_communication = 0;
  int64_t exposed_copy = 0;
  int64_t idle = 0;
  int64_t free = 0;

  Breakdown& operator+=(const Breakdown& other);
  bool operator==(const Breakdown&) const = default;

  void fields(auto& f) {
    f(1, span)(2, compute)(3, communication)(4, exposed_communication)(5, exposed_copy)(6, idle)(7, free);
  }
};

Breakdown measure(std::span<const Work> sorted_work);

// The intervals that each figure of a Breakdown is the length of.
struct BreakdownSets {
  explicit BreakdownSets(std::span<const Work> sorted_work);

  IntervalSet compute;
  IntervalSet communication;
  IntervalSet exposed_communication;
  IntervalSet exposed_copy;
  IntervalSet idle;
  IntervalSet free;

  // The Breakdown of a subset of the work, such as one step's. Time counts as exposed or idle only if it is
  // so for the device as a whole, so time spent on other work is never idle. Gaps between parts do not count.
  Breakdown measure_parts(std::span<const Buffer<Work>> sorted_parts) const;
};

// The union of the parts' spans, each from the part's first start to its last end.
IntervalSet spans_of(std::span<const Buffer<Work>> parts, bool with_copies = true);

// Widens `hull` to hold `interval`.
inline void extend(std::optional<Interval>& hull, Interval interval) {
  hull = hull ? Interval{std::min(hull->start, interval.start), std::max(hull->end, interval.end)} : interval;
}

}  // namespace accelscope
