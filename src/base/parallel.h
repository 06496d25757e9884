#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace accelscope {

// Cores that this process may run on.
int available_cores();

// While one lives, the loops of this thread, and the loops inside them, share that many threads. Outside any
// team, loops run in order on the caller's thread.
class Team {
 public:
  explicit Team(int threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // Of the team that this thread is in.
  static size_t threads();

  class Crew;

 private:
  std::unique_ptr<Crew> crew_;
};

// Calls `work` for each index below `count`, and starts them in order. The first exception stops the rest and
// is thrown again here.
void parallel_for(size_t count, const std::function<void(size_t index)>& work);

// The same with a team of its own.
inline void parallel_for(int threads, size_t count, const std::function<void(size_t index)>& work) {
  const Team team(threads);
  parallel_for(count, work);
}

// The same for tasks that differ.
inline void in_parallel(const std::vector<std::function<void()>>& tasks) {
  parallel_for(tasks.size(), [&](size_t index) { tasks[index](); });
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
