#include <condition_variable>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "base/parallel.h"

namespace accelscope {
namespace {

class PipelineRun {
 public:
  PipelineRun(const Pipeline& stages, size_t slots) : stages_(stages), free_(slots) {
    std::iota(free_.begin(), free_.end(), 0);
  }

  void serve(size_t thread) {
    try {
      while (const auto slot = take_free_slot()) {
        const auto turn = fill(*slot);
        if (!turn) break;
        stages_.work(thread, *slot);
        commit_in_turn(thread, *turn, *slot);
      }
    } catch (...) {
      stop();
      throw;
    }
    stop();
  }

 private:
  std::optional<size_t> take_free_slot() {
    std::unique_lock lock(mutex_);
    slot_freed_.wait(lock, [&] { return stopped_ || !free_.empty(); });
    if (stopped_) return std::nullopt;
    const size_t slot = free_.back();
    free_.pop_back();
    return slot;
  }

  std::optional<size_t> fill(size_t slot) {
    const std::scoped_lock lock(fill_mutex_);
    // Stays set if fill throws, so that nobody reads on from a broken stream.
    if (std::exchange(drained_, true) || !stages_.fill(slot)) return std::nullopt;
    drained_ = false;
    return filled_++;
  }

  // Nobody waits for a turn: a job that is early is left for the thread that commits its predecessor.
  void commit_in_turn(size_t thread, size_t turn, size_t slot) {
    std::unique_lock lock(mutex_);
    ready_.emplace(turn, slot);
    while (auto next = ready_.extract(committed_)) {
      lock.unlock();
      stages_.commit(thread, next.mapped());
      lock.lock();
      ++committed_;
      free_.push_back(next.mapped());
      slot_freed_.notify_one();
    }
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    slot_freed_.notify_all();
  }

  const Pipeline& stages_;

  std::mutex fill_mutex_;
  bool drained_ = false;
  size_t filled_ = 0;

  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::vector<size_t> free_;
  std::map<size_t, size_t> ready_;
  size_t committed_ = 0;
  bool stopped_ = false;
};

}  // namespace

void Pipeline::run(int threads, size_t slots) const {
  PipelineRun run(*this, slots);
  parallel_for(threads, static_cast<size_t>(threads), [&](size_t thread) { run.serve(thread); });
}

}  // namespace accelscope
