// Takes the place of base/parallel.cpp and base/pipeline.cpp, to estimate what more cores would gain. Each
// loop runs in order, and the times of its tasks are then laid out on the team's threads. That leaves out all
// that cores share, so real ones gain less. The last line on stderr is the seconds that the threads would
// have saved.
//
// LIST_LOOPS=1 also prints when each loop begins, what it would take and what it took. ROWS_IN_PIECE=23 puts
// cuts into small profiles.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>

#include "base/pieces.h"

namespace accelscope {
namespace {

struct Simulation {
  Simulation() {
    if (const char* rows = std::getenv("ROWS_IN_PIECE")) rows_in_piece = std::stoul(rows);
  }
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() { std::fprintf(stderr, "%f\n", saved); }

  double real() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  double now() const { return real() - saved; }

  double time_of(const auto& work) {
    const double before = now();
    work();
    return now() - before;
  }

  // Makes what `work` does take the time that it returns, unless the threads could not do it all in that.
  void schedule(const char* name, const std::function<double()>& work) {
    const double real_start = real();
    const double begin = now();

    ++depth;
    const double longest = work();
    const double all = real() - real_start;
    const double span = std::max(longest, all / static_cast<double>(threads));
    saved += now() - (begin + span);
    --depth;
    if (is_listing && all > 2e-4)
      fmt::print(stderr, "{:7.1f} ms {:{}}{:.1f} of {:.1f} ms {}\n", begin * 1e3, "", 4 * depth, span * 1e3,
                 all * 1e3, name);
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  bool is_listing = std::getenv("LIST_LOOPS") != nullptr;
  double saved = 0;
  size_t threads = 1;

  int depth = 0;
};

Simulation simulation;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

class Team::Crew {
 public:
  size_t threads_before;
};

Team::Team(int threads)
    : crew_(std::make_unique<Crew>(std::exchange(simulation.threads, std::max(threads, 1)))) {}
Team::~Team() { simulation.threads = crew_->threads_before; }
size_t Team::threads() { return simulation.threads; }
int available_cores() { return 1; }

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (count == 1) {
    work(0);
    return;
  }
  simulation.schedule(work.target_type().name(), [&] {
    std::vector<double> ends(simulation.threads);
    for (size_t index = 0; index < count; ++index)
      *std::ranges::min_element(ends) += simulation.time_of([&] { work(index); });
    return std::ranges::max(ends);
  });
}

void Pipeline::run(int threads, size_t /*slots*/) const {
  const Team team(threads);
  simulation.schedule("pipeline", [&] {
    std::vector<double> ends(simulation.threads);
    double filled = 0;
    double committed = 0;
    for (bool has_job = true; has_job;) {
      const auto thread = static_cast<size_t>(std::ranges::min_element(ends) - ends.begin());
      filled = std::max(filled, ends[thread]) + simulation.time_of([&] { has_job = fill(0); });
      if (!has_job) break;
      const double worked = filled + simulation.time_of([&] { work(thread, 0); });
      const double committing = simulation.time_of([&] { commit(thread, 0); });
      committed = std::max(committed, worked) + committing;
      ends[thread] = worked + committing;
    }
    return committed;
  });
}

}  // namespace accelscope
