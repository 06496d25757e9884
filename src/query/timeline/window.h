#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "model/partition.h"

// Every time in this folder is timeline time: nanoseconds from the timeline's zero.
namespace accelscope {

// A stretch of time cut into buckets, each about a pixel wide.
struct Window {
  int64_t start;
  int64_t step;
  int64_t buckets;

  int64_t edge(int64_t bucket) const { return start + (bucket * step); }
  int64_t end() const { return edge(buckets); }

  // All that comes before the window is in one bucket, which ends at its start.
  int64_t end_of_bucket_at(int64_t time) const {
    return time < start ? start : edge(((time - start) / step) + 1);
  }
};

// From a column's time to timeline time.
struct TimelineClock {
  Clock clock;
  int64_t zero;

  // An outlier can lie further away than an int64 reaches; it stops where differences are still safe.
  int64_t operator()(int64_t source_ns) const {
    constexpr int64_t kFurthest = int64_t{1} << 61;
    int64_t time = 0;
    if (__builtin_sub_overflow(clock(source_ns), zero, &time)) return zero > 0 ? -kFurthest : kFurthest;
    return std::clamp(time, -kFurthest, kFurthest);
  }
};

// The first position from `from` on that is not `is_before`. It is usually near, so the search strides out.
template <class T, class IsBefore>
size_t gallop(std::span<const T> sorted, size_t from, IsBefore is_before) {
  size_t stride = 1;
  for (; from + stride < sorted.size() && is_before(sorted[from + stride]); stride *= 2) from += stride;
  const auto rest = sorted.subspan(from, std::min(stride, sorted.size() - from));
  return from + static_cast<size_t>(std::ranges::partition_point(rest, is_before) - rest.begin());
}

}  // namespace accelscope
