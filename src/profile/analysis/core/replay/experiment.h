#pragma once

#include "profile/analysis/core/replay/figures.h"
#include "profile/analysis/core/replay/run.h"

namespace accelscope::replay {

// What mends a kind of finding, where one rank's profile is enough to say.
struct Remedy {
  enum class Scope : uint8_t {
    own,
    across_ranks,  // Only what-if applies it by itself. A finding of its kind brings it along if it can tell.
    stall,         // one reason for which the host falls behind
    general,       // Its finding is left out if the remedies for stalls leave it nothing to gain.
  };

  std::string_view kind;
  Change change;
  Scope scope = Scope::own;
};

// Compares changed replays of a graph with the job as it would run without the profiler.
class Experiment {
 public:
  // `true_step_ns` is the step time without the profiler, if the user has measured it.
  Experiment(const Graph& graph, std::optional<int64_t> true_step_ns);

  Figures figures(std::span<const Remedy> remedies);
  // Whether a step could take that long without the profiler.
  bool can_take(int64_t true_step_ns);
  // How much shorter a step would be.
  int64_t gain(const Change& change);
  // The critical path of the last change.
  std::vector<PathShare> path() const;

 private:
  // Throws Error if no scale comes near.
  void fit_profiler_scale(int64_t true_step_ns);
  Figures path_figures() const;
  int64_t gain(Run& run, const Change& change) const;
  void add_path(const Run& run, int64_t PathShare::* figure, std::vector<PathShare>& shares) const;

  const Graph& graph_;
  Run run_;
  double profiler_scale_ = 1;
  int64_t baseline_ns_ = 0;
};

}  // namespace accelscope::replay
