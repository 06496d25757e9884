#pragma once

#include "base/buffer.h"
#include "base/parallel.h"

// Loops over rows, on the threads of the caller's team. No result may depend on where the rows are cut.
namespace accelscope {

// The fewest rows that are worth a thread's while. Tests lower it, to put cuts into small profiles.
inline size_t rows_in_piece = size_t{1} << 15U;

// Rows cut into equal ranges.
struct Cuts {
  // Many small ones, which share out well.
  static Cuts pieces(size_t rows) { return {rows, (rows + rows_in_piece - 1) / rows_in_piece}; }
  // One for each thread, for work that has much to set up or to merge. There is always one.
  static Cuts parts(size_t rows) {
    return {rows, std::clamp<size_t>(pieces(rows).count, 1, Team::threads())};
  }

  size_t operator[](size_t cut) const { return rows * std::min(cut, count) / count; }

  // Of the range that begins at this row.
  size_t index_at(size_t begin) const { return ((begin * count) + rows - 1) / rows; }

  // Gives what `make(begin, end)` makes of each range.
  template <class Make>
  auto map(Make make) const {
    std::vector<decltype(make(rows, rows))> results(count);
    parallel_for(count, [&](size_t at) { results[at] = make((*this)[at], (*this)[at + 1]); });
    return results;
  }

  size_t rows;
  size_t count;
};

inline void for_each_piece(size_t rows, const std::function<void(size_t begin, size_t end)>& work) {
  const Cuts cuts = Cuts::pieces(rows);
  parallel_for(cuts.count, [&](size_t piece) { work(cuts[piece], cuts[piece + 1]); });
}

template <class T>
Buffer<T> filled_buffer(size_t rows, T value) {
  Buffer<T> buffer(rows);
  for_each_piece(rows,
                 [&](size_t begin, size_t end) { std::fill(&buffer[begin], buffer.data() + end, value); });
  return buffer;
}

// What `find(begin, end, found)` appends for each piece, in the order of the rows.
template <class T, class Find>
Buffer<T> gather_from_pieces(size_t rows, Find find) {
  const Cuts cuts = Cuts::pieces(rows);
  Buffer<T> all;
  if (Team::threads() == 1) {
    for (size_t piece = 0; piece < cuts.count; ++piece) find(cuts[piece], cuts[piece + 1], all);
    return all;
  }
  // Pieces go in rounds, so that only a few of them are in memory twice.
  std::vector<Buffer<T>> found(std::min(cuts.count, 4 * Team::threads()));
  std::vector<size_t> starts(found.size() + 1);
  for (size_t first = 0; first < cuts.count; first += found.size()) {
    const size_t count = std::min(found.size(), cuts.count - first);
    parallel_for(count, [&](size_t at) {
      Buffer<T> own = std::move(found[at]);  // Its size then lies on no cache line of another thread's.
      own.clear();
      find(cuts[first + at], cuts[first + at + 1], own);
      found[at] = std::move(own);
    });
    starts[0] = all.size();
    for (size_t at = 0; at < count; ++at) starts[at + 1] = starts[at] + found[at].size();
    all.resize(starts[count]);
    parallel_for(count, [&](size_t at) { std::ranges::copy(found[at], all.data() + starts[at]); });
  }
  return all;
}

}  // namespace accelscope
