#pragma once

#include <algorithm>
#include <vector>

namespace accelscope {

// A stable sort that merges the runs already in order. Profiles are a few interleaved time-ordered
// sequences, so this is close to one pass where std::stable_sort makes twenty.
template <class T, class Less>
void sort_runs(T* first, T* last, Less less) {
  struct Run {
    T* begin;
    T* end;
  };
  std::vector<Run> runs;
  const auto merge_top_two = [&] {
    const Run right = runs.back();
    runs.pop_back();
    Run& left = runs.back();
    T* from = std::upper_bound(left.begin, left.end, *right.begin, less);
    T* to = std::lower_bound(right.begin, right.end, *(left.end - 1), less);
    if (from != left.end) std::inplace_merge(from, left.end, to, less);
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

}  // namespace accelscope
