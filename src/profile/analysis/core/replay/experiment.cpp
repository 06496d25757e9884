#include "profile/analysis/core/replay/experiment.h"
#include <fmt/core.h>
#include "base/error.h"
#include "base/pieces.h"
#include "base/units.h"

namespace accelscope::replay {
namespace {

// Joins the shares of one rank, cause and name. Only the longest keep their names.
std::vector<PathShare> pooled(std::vector<PathShare> shares) {
  constexpr size_t kMostNamed = 40;
  for (const bool is_first_round : {true, false}) {
    std::map<std::tuple<int64_t, Cause, std::string>, std::pair<int64_t, int64_t>> sums;
    for (size_t at = 0; at < shares.size(); ++at) {
      const PathShare& share = shares[at];
      auto& [ns, unprofiled_ns] =
          sums[{share.source, share.cause, is_first_round || at < kMostNamed ? share.name : ""}];
      ns += share.ns;
      unprofiled_ns += share.unprofiled_ns;
    }
    shares.clear();
    for (const auto& [key, sum] : sums)
      shares.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), sum.first, sum.second});
    std::ranges::stable_sort(shares, std::greater(),
                             [](const PathShare& share) { return std::max(share.ns, share.unprofiled_ns); });
  }
  return shares;
}

// The causes and traits that take any time in a graph. A remedy for others needs no replay.
Change present_in(const Graph& graph) {
  const auto find = [&](size_t begin, size_t end) {
    Change present;
    for (const Node& node : graph.nodes.subspan(begin, end - begin)) {
      present.causes |= bits(node.cause);
      present.traits |= node.traits;
    }
    return present;
  };
  Change all;
  for (const Change& present : Cuts::pieces(graph.nodes.size()).map(find)) all += present;
  return all;
}

// By label: the operator that launched its work, else the work's own short name.
std::vector<std::string_view> operators_of(const Labels& labels) {
  const CallTree& tree = labels.tree;
  std::vector<uint32_t> innermost(tree.nodes.size(), CallTree::kRoot);
  for (uint32_t node = 1; node < tree.nodes.size(); ++node)
    innermost[node] = tree.nodes[node].kind == Kind::op ? node : innermost[tree.nodes[node].parent];
  std::vector<std::string_view> names;
  for (const auto& [leaf, name] : labels.all)
    names.push_back(tree.name_of(tree.nodes[innermost[leaf] == CallTree::kRoot ? leaf : innermost[leaf]]));
  return names;
}

// Nothing shows what the profiler costs Python's collector, which has the profiler's objects to visit too,
// and which any long pause can be.
int64_t paused_on_path(const Run& run) {
  constexpr int64_t kLongestCode = 10'000'000;
  const RankLayout& slowest = run.slowest_rank();
  int64_t paused = 0;
  for (const RankLayout::Step& step : slowest.steps) {
    run.walk_critical_path(slowest, step, [&](const Run::Piece& piece) {
      if (piece.cause == Cause::garbage_collection ||
          (piece.cause == Cause::host && piece.time.length() > kLongestCode))
        paused += piece.time.length() / std::ssize(slowest.steps);
    });
  }
  return paused;
}

}  // namespace

Experiment::Experiment(const Graph& graph, std::optional<int64_t> true_step_ns) : graph_(graph), run_(graph) {
  if (true_step_ns) fit_profiler_scale(*true_step_ns);
  run_.change({}, profiler_scale_);
  baseline_ns_ = run_.step_time();
}

// Kernels too can run a little faster or slower under the profiler.
bool Experiment::can_take(int64_t true_step_ns) {
  run_.repeat();
  const int64_t profiled = run_.step_time();
  run_.change({}, 2);
  return true_step_ns >= run_.step_time() / 10 * 9 && true_step_ns <= profiled / 4 * 5;
}

// A step gets shorter as the scale grows, so halving finds the scale nearest to the estimate that fits.
void Experiment::fit_profiler_scale(int64_t true_step_ns) {
  const auto time_at = [&](double scale) {
    run_.change({}, scale);
    return run_.step_time();
  };
  if (!can_take(true_step_ns)) {
    run_.repeat();
    const int64_t profiled = run_.step_time();
    throw Error(
        fmt::format("--step-time cannot be {} for this profile. Its steps take {}, and would take {} if the "
                    "host's code took no time. Measure the same job, over several steps.",
                    format_duration(true_step_ns), format_duration(profiled), format_duration(time_at(2))));
  }
  const int64_t shortest = time_at(2);
  const int64_t wanted = std::max(shortest, std::min(true_step_ns, time_at(0)));
  const int64_t tolerance = wanted / 200;
  const int64_t error = time_at(1) - wanted;
  if (std::abs(error) <= tolerance) return;
  double too_near = 1;
  profiler_scale_ = error > 0 ? 2 : 0;
  constexpr int kHalvings = 10;
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (too_near + profiler_scale_) / 2;
    const int64_t left = time_at(middle) - wanted;
    ((error > 0 ? left : -left) > tolerance ? too_near : profiler_scale_) = middle;
  }
}

int64_t Experiment::gain(const Change& change) { return gain(run_, change); }

int64_t Experiment::gain(Run& run, const Change& change) const {
  run.change(change, profiler_scale_);
  return baseline_ns_ - run.step_time();
}

void Experiment::add_path(const Run& run, int64_t PathShare::* figure, std::vector<PathShare>& shares) const {
  using ByCause = std::array<int64_t, kCauses.size()>;
  std::vector<std::vector<ByCause>> totals(graph_.ranks.size());  // by rank and label
  const RankLayout& slowest = run.slowest_rank();
  for (const RankLayout::Step& step : slowest.steps) {
    run.walk_critical_path(slowest, step, [&](const Run::Piece& piece) {
      std::vector<ByCause>& own = totals[piece.rank - graph_.ranks.data()];
      if (piece.node->label >= own.size()) own.resize(piece.node->label + 1);
      own[piece.node->label][static_cast<size_t>(piece.cause)] += piece.time.length();
    });
  }
  for (size_t at = 0; at < totals.size(); ++at) {
    if (totals[at].empty()) continue;
    const RankLayout& rank = graph_.ranks[at];
    const std::vector<std::string_view> operators = operators_of(rank.decoded_labels());
    std::map<std::pair<Cause, std::string_view>, int64_t> by_name;
    for (uint32_t label = 0; label < totals[at].size(); ++label) {
      for (size_t cause = 0; cause < kCauses.size(); ++cause) {
        if (const int64_t ns = totals[at][label][cause]; ns > 0)
          by_name[{static_cast<Cause>(cause), operators[label]}] += ns;
      }
    }
    for (const auto& [key, ns] : by_name)
      shares.emplace_back(PathShare{rank.source, key.first, std::string(key.second)}).*figure =
          ns / std::ssize(slowest.steps);
  }
}

std::vector<PathShare> Experiment::path() const {
  std::vector<PathShare> shares;
  add_path(run_, &PathShare::ns, shares);
  return pooled(std::move(shares));
}

Figures Experiment::path_figures() const {
  Figures figures;
  Run repeated = run_.fork();
  std::vector<PathShare> profiled;
  int64_t paused = 0;
  in_parallel({[&] {
                 repeated.repeat();
                 in_parallel({[&] { add_path(repeated, &PathShare::ns, profiled); },
                              [&] { paused = paused_on_path(repeated); }});
               },
               [&] { add_path(run_, &PathShare::unprofiled_ns, figures.path); }});
  const RankLayout& slowest = repeated.slowest_rank();
  figures.source = slowest.source;
  figures.replayed_ns = repeated.step_time();
  figures.profiler_ns = figures.replayed_ns - baseline_ns_;
  figures.event_ns = slowest.event_ns;
  std::ranges::move(profiled, std::back_inserter(figures.path));
  figures.path = pooled(std::move(figures.path));
  // What the profiler costs a host that the device never waits for does not matter.
  figures.knows_profiler = slowest.has_host && paused < figures.replayed_ns / 3 &&
                           (slowest.event_ns > 0 || figures.path_ns(Cause::host) < figures.replayed_ns / 50);

  return figures;
}

Figures Experiment::figures(std::span<const Remedy> remedies) {
  const Change present = present_in(graph_);
  Figures figures;
  std::vector<std::optional<int64_t>> gains(remedies.size());
  std::vector<std::function<void()>> tasks{[&] { figures = path_figures(); }};
  for (size_t at = 0; at < remedies.size(); ++at) {
    const Change& change = remedies[at].change;
    if (remedies[at].scope == Remedy::Scope::across_ranks ||
        ((change.causes & present.causes) == 0 && (change.traits & present.traits) == 0))
      continue;
    tasks.emplace_back([&, at] {
      Run own = run_.fork();
      gains[at] = gain(own, remedies[at].change);
    });
  }
  in_parallel(tasks);

  Change all_stalls;
  for (size_t at = 0; at < remedies.size(); ++at) {
    if (const std::optional<int64_t> own = gains[at]) figures.gains[std::string(remedies[at].kind)] = *own;
    if (gains[at] > 0 && remedies[at].scope == Remedy::Scope::stall) all_stalls += remedies[at].change;
  }
  int64_t without_stalls = 0;
  std::map<std::string, int64_t> with_stalls_gone;
  tasks.clear();
  const auto add_task = [&](Change change, int64_t& result) {
    tasks.emplace_back([this, change = std::move(change), &result] {
      Run own = run_.fork();
      result = gain(own, change);
    });
  };
  for (const auto& [kind, change, scope] : remedies) {
    const auto alone = figures.gains.find(std::string(kind));
    if (scope != Remedy::Scope::general || alone == figures.gains.end()) continue;
    figures.remaining_gains[alone->first] = alone->second;
    if (all_stalls.causes != 0 && alone->second >= baseline_ns_ / 100)
      add_task(Change(all_stalls) += change, with_stalls_gone[alone->first]);
  }
  if (!tasks.empty()) add_task(all_stalls, without_stalls);
  in_parallel(tasks);
  for (const auto& [kind, both] : with_stalls_gone) figures.remaining_gains[kind] = both - without_stalls;
  return figures;
}

}  // namespace accelscope::replay
