#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace accelscope {

struct Interval {
  int64_t start;
  int64_t end;  // not included

  int64_t length() const { return end - start; }
  bool operator==(const Interval&) const = default;
};

// A set of instants, as sorted intervals that neither overlap nor touch.
class IntervalSet {
 public:
  // Intervals must come in order of their start. Empty ones add nothing.
  void add(Interval interval);

  static IntervalSet of(Interval interval);
  IntervalSet unite(const IntervalSet& other) const;
  IntervalSet minus(const IntervalSet& other) const;

  int64_t length() const;
  std::span<const Interval> intervals() const { return intervals_; }

 private:
  std::vector<Interval> intervals_;
};

}  // namespace accelscope
