#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

namespace accelscope {

// Statistics of durations that can be merged in any order. Count, total, minimum and maximum are exact.
// Quantiles come from 128 buckets per power of two: exact below 256 ns, and within 0.4% above.
class Durations {
 public:
  static Durations of(std::span<const int64_t> values);
  void merge(const Durations& other);

  int64_t count() const { return count_; }
  int64_t total() const { return total_; }
  int64_t min() const { return min_; }
  int64_t max() const { return max_; }
  int64_t mean() const;

  // Interpolates between the two nearest values, as NumPy does.
  int64_t quantile(double fraction) const;

  // Exact counts in bins of nearly equal ratio, from the shortest duration to the longest.
  struct Bin {
    int64_t lowest;
    int64_t highest;
    int64_t count;
  };
  std::vector<Bin> histogram(uint32_t most_bins) const;

  // For one that was read from a file.
  bool is_consistent() const;

  bool operator==(const Durations&) const = default;
  void fields(auto& f) { f(1, count_)(2, total_)(3, min_)(4, max_)(5, buckets_); }

 private:
  struct Bucket {
    uint32_t index;
    int64_t count;

    bool operator==(const Bucket&) const = default;

    void fields(auto& f) { f(1, index)(2, count); }
  };

  int64_t value_at(int64_t position) const;

  int64_t count_ = 0;
  int64_t total_ = 0;
  int64_t min_ = INT64_MAX;
  int64_t max_ = 0;
  std::vector<Bucket> buckets_;  // those in use, in order
};

// Takes values one by one, in bounded memory.
class DurationsBuilder {
 public:
  void add(int64_t ns) {
    constexpr size_t kMostWaiting = 4096;
    waiting_.push_back(ns);
    if (waiting_.size() == kMostWaiting) flush();
  }

  Durations take() {
    flush();
    return std::move(durations_);
  }

 private:
  void flush() {
    durations_.merge(Durations::of(waiting_));
    waiting_.clear();
  }

  Durations durations_;
  std::vector<int64_t> waiting_;
};

// Sums stop at the largest int64, 292 years, instead of wrapping round.
inline int64_t saturating_add(int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}
int64_t distance_between(int64_t a, int64_t b);

inline int64_t wrapping_difference(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

}  // namespace accelscope
