#include "profile/analysis/core/replay/run.h"

#include <cmath>

#include "base/pieces.h"

namespace accelscope::replay {
namespace {

// Times are kept within 36 years of 0, so that no sum of three overflows.
constexpr int64_t kFar = int64_t{1} << 60U;

int64_t scaled(int64_t ns, double factor) {
  return static_cast<int64_t>(std::min(static_cast<double>(ns) * factor, static_cast<double>(kFar)));
}

// Work that goes takes the gap before it along.
int64_t gap_before(const Graph& graph, NodeId node) {
  const std::span<const Edge> edges = graph.edges_of(node);
  return !edges.empty() && edges[0].kind == Dependency::stream
             ? std::clamp<int64_t>(edges[0].lag, 0, kLongestStartDelay)
             : 0;
}

// Over many steps a head start makes no difference, unless it is itself many steps long.
bool needs_head_start(const Graph& graph, const RankLayout& rank) {
  constexpr size_t kManySteps = 100;
  return rank.marks_steps && rank.has_host &&
         (rank.steps.size() < kManySteps || graph.nodes[rank.head_start].ns > rank.length_ns / 200);
}

}  // namespace

Change& Change::operator+=(const Change& other) {
  causes |= other.causes;
  traits |= other.traits;
  dependencies |= other.dependencies;
  factors.insert(factors.end(), other.factors.begin(), other.factors.end());
  sources_on_time.insert(other.sources_on_time.begin(), other.sources_on_time.end());
  return *this;
}

std::shared_ptr<Change> shortened(uint32_t causes, int64_t saved, int64_t whole,
                                  std::optional<int64_t> source) {
  const double factor =
      std::max(0.0, 1 - (static_cast<double>(saved) / static_cast<double>(std::max<int64_t>(whole, 1))));
  return std::make_shared<Change>(Change{
      .factors = {[=](const RankLayout& rank, const Node& node) {
        return (causes & bits(node.cause)) != 0 && source.value_or(rank.source) == rank.source ? factor : 1;
      }}});
}

void Run::run() {
  const auto visit = [&](NodeId node) {
    const std::span<const Edge> edges = graph_.edges_of(node);
    int64_t start = edges.empty() ? 0 : -kFar;
    for (const Edge& edge : edges) {
      if ((dropped_ & bits(edge.kind)) == 0) start = std::max(start, ends_[edge.from] + edge.lag);
    }
    ends_[node] = std::clamp(start + ns_[node], -kFar, kFar);
  };
  if (graph_.order.empty()) {
    for (NodeId node = 0; node < graph_.nodes.size(); ++node) visit(node);
  }
  for (const NodeId node : graph_.order) visit(node);
}

void Run::repeat() {
  for_each_piece(graph_.nodes.size(), [&](size_t begin, size_t end) {
    std::ranges::transform(graph_.nodes.subspan(begin, end - begin), &ns_[begin], &Node::ns);
  });
  dropped_ = bits(Dependency::none);
  sources_on_time_.clear();
  run();
}

// Ranks start their profilers at different times, and the early ones then wait for the others once. A job
// that runs on has no such wait, so each rank starts as much later as its steps were longer than the shortest
// rank's.
std::vector<int64_t> Run::level_starts() {
  std::vector<int64_t> delays(graph_.ranks.size());
  const bool are_alike = std::ranges::all_of(graph_.ranks, [&](const RankLayout& rank) {
    return rank.marks_steps && rank.steps.size() == graph_.ranks[0].steps.size();
  });
  if (delays.size() == 1 || !are_alike) return delays;
  repeat();
  for (size_t at = 0; at < delays.size(); ++at)
    delays[at] = step_time_of(graph_.ranks[at]) * std::ssize(graph_.ranks[at].steps);
  const int64_t shortest = std::ranges::min(delays);
  for (int64_t& delay : delays) delay -= shortest;
  return delays;
}

// The first step still begins when it did, so that the ranks stay level.
void Run::set_head_start(const RankLayout& rank, int64_t ns) {
  ns_[rank.first] = delays_[&rank - graph_.ranks.data()] + graph_.nodes[rank.head_start].ns - ns;
  ns_[rank.head_start] = ns;
}

// Runs with no head starts, and gives how far each rank's host, and then each of its early streams, gets
// ahead.
std::vector<int64_t> Run::build_up_leads() {
  for (const RankLayout& rank : graph_.ranks) {
    if (!needs_head_start(graph_, rank)) continue;
    set_head_start(rank, 0);
    for (const RankLayout::EarlyStream& stream : rank.early_streams) ns_[stream.head_start] = 0;
  }
  run();
  std::vector<int64_t> leads;
  for (const RankLayout& rank : graph_.ranks) {
    int64_t& lead = leads.emplace_back();
    for (const RankLayout::Step& step : rank.steps)
      lead = std::max(lead, ends_[step.end] - ends_[step.marker_end]);
    for (const auto [head_start, last_work] : rank.early_streams)
      leads.push_back(std::max<int64_t>(0, ends_[rank.steps.back().end] - ends_[last_work]));
  }
  return leads;
}

// When a capture begins, the host and some streams can be ahead of the step. The changed job may not build up
// that lead, or may build up more. A run with no head starts shows which, if it is held against such a run of
// the job as it was profiled.
void Run::change(const Change& change, double profiler) {
  const bool has_head_starts = std::ranges::any_of(
      graph_.ranks, [&](const RankLayout& rank) { return needs_head_start(graph_, rank); });
  if (delays_.empty()) {
    delays_ = level_starts();
    if (has_head_starts) {
      set_durations({}, std::nullopt);
      profiled_leads_ = build_up_leads();
    }
  }
  set_durations(change, profiler);
  const std::vector<int64_t> leads = has_head_starts ? build_up_leads() : std::vector<int64_t>();
  for (size_t at = 0;
       const RankLayout& rank : has_head_starts ? graph_.ranks : std::span<const RankLayout>()) {
    const auto head_start = [&, is_needed = needs_head_start(graph_, rank)](int64_t measured) {
      const int64_t lead = leads[at];
      const int64_t profiled = profiled_leads_[at++];
      if (!is_needed) return measured;
      return lead < std::min(measured, profiled) / 10 * 9 ? lead
                                                          : measured + std::max<int64_t>(0, lead - profiled);
    };
    set_head_start(rank, head_start(graph_.nodes[rank.head_start].ns));
    // Nothing shows that a stream could be any further ahead than it was.
    for (const RankLayout::EarlyStream& stream : rank.early_streams) {
      const int64_t measured = -graph_.nodes[stream.head_start].ns;
      ns_[stream.head_start] = -std::min(measured, head_start(measured));
    }
  }
  run();
}

void Run::set_durations(const Change& change, std::optional<double> profiler) {
  dropped_ = change.dependencies | bits(Dependency::none);
  sources_on_time_ = change.sources_on_time;
  const uint32_t causes = change.causes | (profiler ? bits(Cause::profiler) : 0);
  const double of_share = std::min(profiler.value_or(0), 1.0) / Node::kWhole;
  const double rest = std::min(2 - profiler.value_or(0), 1.0);
  for_each_piece(graph_.nodes.size(), [&](size_t begin, size_t end) {
    for (auto id = static_cast<NodeId>(begin); id < end; ++id) {
      const Node& node = graph_.nodes[id];
      if ((causes & bits(node.cause)) != 0 && (node.traits & bits(Trait::set_up)) == 0) {
        ns_[id] = 0;
      } else if ((change.traits & node.traits) != 0) {
        ns_[id] = -gap_before(graph_, id);
      } else {
        ns_[id] = node.cause == Cause::host ? scaled(node.ns, (1 - (of_share * node.profiler_share)) * rest)
                                            : node.ns;
      }
    }
  });

  for (const RankLayout& rank : graph_.ranks) {
    for (const auto& factor : change.factors) {
      for (NodeId id = rank.first; id < rank.last; ++id) {
        if (const double own = factor(rank, graph_.nodes[id]); own != 1) ns_[id] = scaled(ns_[id], own);
      }
    }
    for (NodeId id = rank.first; change.sources_on_time.contains(rank.source) && id < rank.last; ++id) {
      if (graph_.nodes[id].cause == Cause::waiting) ns_[id] = -kFar;
    }
    set_head_start(rank, graph_.nodes[rank.head_start].ns);
  }
}

int64_t Run::step_time_of(const RankLayout& rank) const {
  if (sources_on_time_.contains(rank.source)) return 0;
  int64_t total = 0;
  for (const RankLayout::Step& step : rank.steps)
    total = std::clamp(total + ends_[step.end] - ends_[step.begin], -kFar, kFar);
  return total / std::ssize(rank.steps);
}

const RankLayout& Run::slowest_rank() const {
  std::vector<int64_t> times;
  for (const RankLayout& rank : graph_.ranks) times.push_back(step_time_of(rank));
  return graph_.ranks[std::ranges::max_element(times) - times.begin()];
}

// Of equals it is the first, which stays on the node's own rank.
const Edge* Run::binding_edge(NodeId node) const {
  const Edge* binding = nullptr;
  for (const Edge& edge : graph_.edges_of(node)) {
    if ((dropped_ & bits(edge.kind)) == 0 &&
        (binding == nullptr || ends_[edge.from] + edge.lag > ends_[binding->from] + binding->lag))
      binding = &edge;
  }
  return binding;
}

void Run::walk_critical_path(const RankLayout& rank, const RankLayout::Step& step,
                             const std::function<void(const Piece&)>& visit) const {
  const int64_t begin = ends_[step.begin];
  int64_t reached = ends_[step.end];
  int64_t clock = 0;  // to add to the times of the rank that the walk is on
  const RankLayout* own = &rank;
  const auto extend_to = [&](int64_t time, const Node& node, Cause cause) {
    time = std::max(time + clock, begin);
    if (time >= reached) return;
    visit({own, &node, {time, reached}, cause});
    reached = time;
  };
  for (NodeId id = step.end; reached > begin;) {
    const Node& node = graph_.nodes[id];
    if (id < graph_.ranks.back().last && (id < own->first || id >= own->last))
      own = &*std::ranges::upper_bound(graph_.ranks, id, {}, &RankLayout::last);
    extend_to(ends_[id] - ns_[id], node, node.cause);
    const Edge* edge = binding_edge(id);
    if (edge == nullptr) {
      // The path has reached the start of a rank whose capture began later.
      extend_to(begin - clock, node, Cause::waiting);
      return;
    }
    if (edge->kind == Dependency::other_ranks) {
      clock += edge->lag;
    } else {
      extend_to(ends_[edge->from], node, edge->lag > kLongestStartDelay ? Cause::unexplained : Cause::launch);
    }
    id = edge->from;
  }
}

}  // namespace accelscope::replay
