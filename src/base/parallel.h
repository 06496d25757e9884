#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "base/buffer.h"

namespace accelscope {

// Cores that this process may run on.
int available_cores();

// Calls `work` for each index below `count`, on the caller's thread and up to `threads` - 1 more.
// The first exception stops the rest and is thrown again here.
void parallel_for(int threads, size_t count, const std::function<void(size_t index)>& work);

// The same for tasks that differ. With one thread they run in order.
void in_parallel(int threads, const std::vector<std::function<void()>>& tasks);

// Cuts rows into pieces that are worth a thread's while. The cuts do not depend on the number of threads.
constexpr size_t kRowsInPiece = size_t{1} << 17;
constexpr size_t pieces_of(size_t rows) { return (rows + kRowsInPiece - 1) / kRowsInPiece; }
void for_each_piece(int threads, size_t rows, const std::function<void(size_t begin, size_t end)>& work);

// What `find(begin, end, found)` finds in each piece, in the order of the rows.
template <class T, class Find>
Buffer<T> gather_from_pieces(int threads, size_t rows, Find find) {
  std::vector<std::vector<T>> pieces(pieces_of(rows));
  for_each_piece(threads, rows, [&](size_t begin, size_t end) {
    std::vector<T> found;
    find(begin, end, found);
    pieces[begin / kRowsInPiece] = std::move(found);
  });
  Buffer<T> all;
  for (std::vector<T>& piece : pieces) all.append(std::exchange(piece, {}));
  return all;
}

// A stream of jobs through a fixed number of reusable slots:
//
//   fill (one at a time) -> work (in parallel) -> commit (one at a time, in the order filled)
//
// Every thread does all three, so a job's bytes are usually still in the cache of the core that read them.
struct Pipeline {
  std::function<bool(size_t slot)> fill;  // false when the stream has ended
  std::function<void(size_t thread, size_t slot)> work;
  std::function<void(size_t thread, size_t slot)> commit;

  void run(int threads, size_t slots) const;
};

}  // namespace accelscope
