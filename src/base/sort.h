#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/pieces.h"

namespace accelscope {

// std::ranges::partition_point, searching outwards from `near`. For searches that come nearly in order, that
// saves the cache misses of a binary search. Any `near` gives the right answer.
template <class T, class IsBefore>
const T* partition_point_near(std::span<const T> rows, size_t near, IsBefore is_before) {
  size_t low = std::min(near, rows.size());
  size_t high = low;
  for (size_t step = 4; low > 0 && !is_before(rows[low - 1]); step *= 8) low -= std::min(low, step);
  for (size_t step = 4; high < rows.size() && is_before(rows[high]); step *= 8)
    high = std::min(rows.size(), high + step);
  return std::partition_point(rows.data() + low, rows.data() + high, is_before);
}

namespace sorting {

template <class T, class Less>
void merge_in_pieces(std::span<T> left, std::span<T> right, Less less) {
  // How many of the first `count` merged rows come from the left.
  const auto from_left = [&](size_t count) {
    const auto choices =
        std::views::iota(count - std::min(count, right.size()), std::min(count, left.size()));
    return *std::ranges::partition_point(choices,
                                         [&](size_t at) { return !less(right[count - at - 1], left[at]); });
  };
  Buffer<T> merged(left.size() + right.size());
  for_each_piece(merged.size(), [&](size_t begin, size_t end) {
    const size_t first = from_left(begin);
    const size_t last = from_left(end);
    std::merge(left.data() + first, left.data() + last, right.data() + (begin - first),
               right.data() + (end - last), &merged[begin], less);
  });
  for_each_piece(merged.size(), [&](size_t begin, size_t end) {
    std::copy(&merged[begin], merged.data() + end, left.data() + begin);
  });
}

// Moves only the rows where the two overlap.
template <class T, class Less>
void merge(T* first, T* middle, T* last, Less less, bool in_pieces) {
  first = std::upper_bound(first, middle, *middle, less);
  if (first == middle) return;
  last = std::lower_bound(middle, last, *(middle - 1), less);
  if constexpr (std::is_trivially_copyable_v<T>) {
    if (in_pieces && Cuts::pieces(last - first).count > 2) {
      merge_in_pieces<T>({first, middle}, {middle, last}, less);
      return;
    }
  }
  std::inplace_merge(first, middle, last, less);
}

template <class T, class Less>
void sort_part(T* first, T* last, Less less) {
  struct Run {
    T* begin;
    T* end;
  };
  std::vector<Run> runs;
  const auto merge_top_two = [&] {
    const Run right = runs.back();
    runs.pop_back();
    Run& left = runs.back();
    merge(left.begin, left.end, right.end, less, false);
    left.end = right.end;
  };
  const auto length = [&](size_t from_top) {
    const Run& run = runs[runs.size() - from_top];
    return run.end - run.begin;
  };

  constexpr int kShortestRun = 32;
  while (first != last) {
    T* end = std::is_sorted_until(first, last, less);
    for (; end != last && end - first < kShortestRun; ++end) {
      std::rotate(std::upper_bound(first, end, *end, less), end, end + 1);
    }
    runs.push_back({first, end});
    first = end;
    while (runs.size() > 1 && length(2) <= 2 * length(1)) merge_top_two();
  }
  while (runs.size() > 1) merge_top_two();
}

}  // namespace sorting

// A stable sort that merges the runs already in order. Profiles are a few interleaved time-ordered
// sequences, so this is close to one pass where std::stable_sort makes twenty. Several threads call `less`.
template <class T, class Less>
void sort_runs(T* first, T* last, Less less) {
  const Cuts cuts = Cuts::parts(last - first);
  parallel_for(cuts.count,
               [&](size_t part) { sorting::sort_part(first + cuts[part], first + cuts[part + 1], less); });
  for (size_t width = 1; width < cuts.count; width *= 2) {
    parallel_for((cuts.count + width - 1) / (2 * width), [&](size_t pair) {
      const size_t left = 2 * width * pair;
      sorting::merge(first + cuts[left], first + cuts[left + width], first + cuts[left + (2 * width)], less,
                     true);
    });
  }
}

// A counting sort by `bucket_of`, and then a sort within each bucket, which is not stable. It is for rows
// that alternate between many runs, which is the worst case for sort_runs.
template <class T, class BucketOf, class Less>
Buffer<T> sorted_by_buckets(Buffer<T> rows, size_t buckets, BucketOf bucket_of, Less less) {
  const Cuts cuts = Cuts::parts(rows.size());
  auto next = cuts.map([&](size_t begin, size_t end) {
    std::vector<uint32_t> counts(buckets);
    for (size_t row = begin; row < end; ++row) ++counts[bucket_of(rows[row])];
    return counts;
  });
  std::vector<uint32_t> starts{0};
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    uint32_t& end = starts.emplace_back(starts.back());
    for (std::vector<uint32_t>& counts : next) end += std::exchange(counts[bucket], end);
  }
  Buffer<T> sorted(rows.size());
  parallel_for(cuts.count, [&](size_t part) {
    for (size_t row = cuts[part], end = cuts[part + 1]; row < end; ++row)
      sorted[next[part][bucket_of(rows[row])]++] = rows[row];
  });
  for_each_piece(sorted.size(), [&](size_t begin, size_t end) {
    for (auto start = std::ranges::lower_bound(starts, begin); *start < end; ++start) {
      const std::span<T> bucket(sorted.data() + start[0], sorted.data() + start[1]);
      constexpr size_t kManyRows = 4096;
      if (bucket.size() > kManyRows) {
        sort_runs(bucket.data(), bucket.data() + bucket.size(), less);
      } else if (!std::ranges::is_sorted(bucket, less)) {
        std::ranges::sort(bucket, less);
      }
    }
  });
  return sorted;
}

}  // namespace accelscope
