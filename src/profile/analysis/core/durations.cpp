#include "profile/analysis/core/durations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace accelscope {
namespace {

constexpr unsigned kBits = 7;

uint32_t bucket_of(int64_t ns) {
  const auto value = static_cast<uint64_t>(ns);
  const auto shift = std::max(static_cast<unsigned>(std::bit_width(value)), kBits + 1) - (kBits + 1);
  return (shift << kBits) + static_cast<uint32_t>(value >> shift);
}

uint32_t shift_of(uint32_t bucket) { return std::max(bucket >> kBits, 1U) - 1; }

int64_t lowest_of(uint32_t bucket) {
  return int64_t{bucket - (shift_of(bucket) << kBits)} << shift_of(bucket);
}

int64_t middle_of(uint32_t bucket) { return lowest_of(bucket) + ((int64_t{1} << shift_of(bucket)) / 2); }

}  // namespace

Durations Durations::of(std::span<const int64_t> values) {
  Durations result;
  if (values.empty()) return result;
  result.count_ = std::ssize(values);
  for (const int64_t value : values) {
    result.total_ = saturating_add(result.total_, value);
    result.min_ = std::min(result.min_, value);
    result.max_ = std::max(result.max_, value);
  }
  const uint32_t first = bucket_of(result.min_);
  std::vector<int64_t> counts(bucket_of(result.max_) - first + 1);
  for (const int64_t value : values) ++counts[bucket_of(value) - first];
  for (uint32_t offset = 0; offset < counts.size(); ++offset) {
    if (counts[offset] > 0) result.buckets_.push_back({first + offset, counts[offset]});
  }
  return result;
}

void Durations::merge(const Durations& other) {
  count_ += other.count_;
  total_ = saturating_add(total_, other.total_);
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  // Ranks are alike, so most of the other's buckets are here already.
  const auto known = std::ssize(buckets_);
  ptrdiff_t at = 0;
  for (const Bucket& bucket : other.buckets_) {
    while (at < known && buckets_[at].index < bucket.index) ++at;
    if (at < known && buckets_[at].index == bucket.index) {
      buckets_[at].count += bucket.count;
    } else {
      buckets_.push_back(bucket);
    }
  }
  std::ranges::inplace_merge(buckets_, buckets_.begin() + known, {}, &Bucket::index);
}

bool Durations::is_consistent() const {
  int64_t counted = 0;
  for (const Bucket& bucket : buckets_) {
    if (bucket.count <= 0 || (&bucket != buckets_.data() && (&bucket - 1)->index >= bucket.index))
      return false;
    counted = saturating_add(counted, bucket.count);
  }
  if (buckets_.empty()) return count_ == 0;
  return counted == count_ && min_ >= 0 && max_ >= min_ && buckets_.front().index == bucket_of(min_) &&
         buckets_.back().index == bucket_of(max_);
}

int64_t Durations::mean() const {
  if (count_ == 0) return 0;
  return (total_ / count_) + (2 * (total_ % count_) >= count_ ? 1 : 0);
}

int64_t Durations::value_at(int64_t position) const {
  if (position == 0) return min_;
  if (position >= count_ - 1) return max_;
  auto bucket = buckets_.begin();
  for (; position >= bucket->count; ++bucket) position -= bucket->count;
  return std::clamp(middle_of(bucket->index), min_, max_);
}

std::vector<Durations::Bin> Durations::histogram(uint32_t most_bins) const {
  std::vector<Bin> bins;
  if (count_ == 0) return bins;
  const uint32_t first = buckets_.front().index;
  const uint32_t last = buckets_.back().index;
  const uint32_t width = ((last - first) / most_bins) + 1;
  for (uint32_t bucket = first; bucket <= last; bucket += width) {
    bins.push_back(
        {std::max(min_, lowest_of(bucket)), bucket + width > last ? max_ : lowest_of(bucket + width) - 1, 0});
  }
  for (const Bucket& bucket : buckets_) bins[(bucket.index - first) / width].count += bucket.count;
  return bins;
}

int64_t Durations::quantile(double fraction) const {
  if (count_ == 0) return 0;
  const double position = fraction * static_cast<double>(count_ - 1);
  const auto below = static_cast<int64_t>(position);
  const int64_t low = value_at(below);
  const auto rise = static_cast<double>(value_at(below + 1) - low);
  return low + std::llround(rise * (position - static_cast<double>(below)));
}

int64_t distance_between(int64_t a, int64_t b) {
  int64_t distance = 0;
  return __builtin_sub_overflow(std::max(a, b), std::min(a, b), &distance) ? INT64_MAX : distance;
}

}  // namespace accelscope
