#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>

#include <thread>
#include <utility>

#include "base/input_files.h"

namespace accelscope {
namespace {

struct Loop {
  bool is_inside(const Loop* other) const {
    return this == other || (outer != nullptr && outer->is_inside(other));
  }

  const std::function<void(size_t)>& work;
  size_t count;
  const Loop* outer;
  InputFiles* inputs = InputFiles::current();
  size_t next = 0;
  size_t running = 0;
  std::exception_ptr failure;
};

struct Place {
  Team::Crew* crew = nullptr;
  const Loop* loop = nullptr;
};

thread_local Place this_thread;

}  // namespace

class Team::Crew {
 public:
  explicit Crew(size_t threads) : threads_(threads), before_(std::exchange(this_thread, {this})) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    this_thread = before_;
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    announce();
  }

  size_t threads() const { return threads_; }

  void run(size_t count, const std::function<void(size_t)>& work) {
    Loop loop{work, count, this_thread.loop};
    std::unique_lock lock(mutex_);
    open_.push_back(&loop);
    announce();
    // While it waits, the caller helps only with loops inside its own. Others could want a lock that it
    // holds.
    while (loop.next < loop.count || loop.running > 0) {
      const auto own = std::ranges::find_if(open_, [&](const Loop* one) { return one->is_inside(&loop); });
      if (own == open_.end()) {
        await_change(lock);
      } else {
        take_turn(**own, lock);
      }
    }
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  void announce() {
    ++changes_;
    changed_.notify_all();
  }

  // Loops follow one another closely, and in a virtual machine a thread that sleeps can be slow to wake.
  void await_change(std::unique_lock<std::mutex>& lock) {
    const uint64_t seen = changes_;
    lock.unlock();
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    while (changes_ == seen && std::chrono::steady_clock::now() < until) std::this_thread::yield();
    lock.lock();
    changed_.wait(lock, [&] { return changes_ != seen; });
  }

  void help() {
    std::unique_lock lock(mutex_);
    while (true) {
      while (!has_ended_ && open_.empty()) await_change(lock);
      if (has_ended_) return;
      --idle_;
      take_turn(*open_.front(), lock);
      ++idle_;
    }
  }

  // Helpers start only when there is work for them, so a small job starts few.
  void add_helpers() {
    constexpr size_t kAtOnce = 2;
    for (; !open_.empty() && idle_ < kAtOnce && helpers_.size() + 1 < threads_; ++idle_) {
      try {
        helpers_.emplace_back([this] { help(); });
      } catch (const std::exception&) {
        return;  // Under a limit on threads, those that did start do all the work.
      }
    }
  }

  void take_turn(Loop& loop, std::unique_lock<std::mutex>& lock) {
    const size_t index = loop.next++;
    if (loop.next == loop.count) std::erase(open_, &loop);
    ++loop.running;
    add_helpers();
    lock.unlock();
    std::exception_ptr failure;
    const Place before = std::exchange(this_thread, {this, &loop});
    try {
      const InputFiles::Scope scope(loop.inputs);
      loop.work(index);
    } catch (...) {
      failure = std::current_exception();
    }
    this_thread = before;
    lock.lock();
    if (failure && !loop.failure) {
      loop.failure = std::move(failure);
      loop.next = loop.count;
      std::erase(open_, &loop);
    }
    if (--loop.running == 0 && loop.next == loop.count) announce();
  }

  size_t threads_;
  Place before_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> open_;  // those with indices left to start, oldest first
  std::atomic<uint64_t> changes_ = 0;
  size_t idle_ = 0;
  bool has_ended_ = false;
  std::vector<std::jthread> helpers_;  // last, so that they are joined before the rest goes
};

Team::Team(int threads) : crew_(std::make_unique<Crew>(std::max(threads, 1))) {}
Team::~Team() = default;

size_t Team::threads() { return this_thread.crew == nullptr ? 1 : this_thread.crew->threads(); }

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (count > 1 && Team::threads() > 1) {
    this_thread.crew->run(count, work);
    return;
  }
  for (size_t index = 0; index < count; ++index) work(index);
}

int available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace accelscope
