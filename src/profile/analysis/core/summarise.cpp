#include "profile/analysis/core/summarise.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/pieces.h"
#include "profile/analysis/core/graph_replays.h"
#include "profile/analysis/core/replay/build_graph.h"
#include "profile/analysis/core/replay/stored_graph.h"
#include "profile/analysis/core/topic.h"

namespace accelscope {
namespace {

using Blocks = std::map<std::string_view, std::string>;

using replay::Precomputed;

// Names in Member::precomputed.
constexpr const char* kSummary = "summary";
constexpr const char* kIsReduced = "reduced to its summary";

// No topic reads another's results, or the replay's.
Blocks summarise_topics(const RankData& rank) {
  Blocks blocks;
  std::vector<std::function<void()>> tasks;
  for (size_t at = 0; at < topics().size(); ++at) {
    if (const TopicState* state = rank.summary.topics.all[at].get(); state->is_stored())
      tasks.emplace_back([&, state, &block = blocks[topics()[at].name]] { block = state->summarise(rank); });
  }
  in_parallel(tasks);
  return blocks;
}

// Much of the graph is one thread's work, so the others are left something to do meanwhile.
std::optional<replay::UnlabelledGraph> build_graph_beside(const RankData& rank,
                                                          const std::function<void()>& other_work) {
  const replay::ProfilerCost cost(rank.partition);
  std::optional<replay::HostCalls> host(std::in_place, rank, cost);
  std::optional<replay::UnlabelledGraph> graph;
  const auto build = [&] {
    const log::Stage stage("replay's graph");
    graph = replay::build_graph(rank, cost, *host);
    host.reset();
  };
  in_parallel({build, other_work});
  return graph;
}

// The summary, and the graph that goes with it.
Precomputed summarise_events(const Partition& partition, const Selection& selection, int threads) {
  const Team team(Cuts::pieces(partition.slices.size()).count < 2 ? 1 : threads);
  RankData rank(partition, selection);
  Blocks blocks;
  auto unlabelled = build_graph_beside(rank, [&] {
    rank.complete();
    blocks = summarise_topics(rank);
  });
  Precomputed result;
  if (unlabelled) {
    const log::Stage stage("replay");
    const replay::Graph graph = add_labels(rank, std::move(*unlabelled));
    const auto run = [&] {
      rank.summary.replays = {replay::Experiment(graph, std::nullopt).figures(all_remedies())};
    };
    in_parallel({run, [&] { store_graph(graph, result); }});
  }

  blocks["source"] = tagged::encode(rank.summary.sources.at(0));
  blocks["core"] = tagged::encode(rank.summary);
  Buffer<char> bytes;
  bytes.append(tagged::encode(blocks));
  result[kSummary] = std::move(bytes);
  return result;
}

Precomputed find_or_summarise(const Profile::Member& member, Selection selection, int threads) {
  if (member.precomputed.contains(kIsReduced)) return member.precomputed;
  const log::Stage stage("summarise");
  if (std::exchange(selection.has_only_steps, false) && !selection.steps && !member.partition.steps.empty()) {
    std::vector<int64_t> numbers;
    for (const StepMark& step : member.partition.steps) numbers.push_back(step.number);
    selection.steps = NumberSet::of(numbers);
  }
  return selection.is_everything() && member.precomputed.contains(kSummary)
             ? member.precomputed
             : summarise_events(member.partition, selection, threads);
}

// Problems name files as they are spelt this time, so their block is never precomputed. Protobuf messages can
// be joined.
std::string with_problems(const Column<char>& bytes, const Profile::Member& member) {
  return std::string(bytes.begin(), bytes.end()) +
         tagged::encode(Blocks{{"problems", tagged::encode(member.partition.info.problems)}});
}

// Ranks run the same graphs more often than not, and a capture must fit in any case.
std::span<const CallTree> captures_for(const Summary& rank, const Origin& origin, const JobContext& job) {
  if (!rank.graph_captures.empty() || job.graph_captures.empty()) return rank.graph_captures;
  const auto own = job.graph_captures.find(origin.rank);
  return (own != job.graph_captures.end() ? own : job.graph_captures.begin())->second;
}

}  // namespace

std::string summarise(const Profile::Member& member, Selection selection, int threads) {
  return with_problems(find_or_summarise(member, std::move(selection), threads).at(kSummary), member);
}

Summary summary_with_graph(const Profile::Member& member, const Selection& selection, size_t ranks,
                           const JobContext& job, int threads) {
  const Precomputed own = find_or_summarise(member, selection, threads);
  Summary summary = decode_summary(with_problems(own.at(kSummary), member), member.origin, job);
  auto graph = replay::open_graph(own, member.origin.id);
  if (!graph || summary.trees.empty() || !can_join(*graph, ranks)) return summary;
  if (!summary.moved_leaves.empty()) move_labels(graph->ranks[0], summary.trees[0], summary.moved_leaves);
  summary.graphs.push_back(std::move(*graph));
  return summary;
}

void precompute_summary(Profile::Member& member, int threads) {
  const log::Stage stage("summarise");
  member.precomputed.merge(summarise_events(member.partition, {}, threads));
}

void reduce_to_summary(Profile::Member& member, const Selection& selection, size_t ranks, int threads) {
  if (selection.steps && member.partition.info.is_machine) return;  // It needs the ranks' steps first.
  Precomputed own = find_or_summarise(member, selection, threads);
  if (const auto graph = replay::open_graph(own, 0); !graph || !can_join(*graph, ranks)) {
    // This is a copy, since a cached summary would keep its whole cache entry mapped.
    Buffer<char> bytes;
    bytes.append(own.at(kSummary));
    own = {{kSummary, std::move(bytes)}};
  }
  own[kIsReduced];
  member.precomputed = std::move(own);
  member.partition = {.info = {.problems = std::move(member.partition.info.problems)}};
}

Summary decode_summary(std::string_view bytes, const Origin& origin, const JobContext& job) {
  auto blocks = tagged::decode<std::map<std::string_view, std::string_view>>(bytes);
  tagged::require(blocks.contains("source") && blocks.contains("core"));
  auto summary = tagged::decode<Summary>(blocks["core"], origin.id);
  // Of a trace that only supplies the capture of graphs, the little work that ran is no part of the job.
  const bool has_no_part = origin.supplies_graphs && origin.is_companion;
  if (has_no_part) summary = {.graph_captures = std::move(summary.graph_captures)};
  for (const auto& [key, durations] : summary.work) tagged::require(is_work(key.second));
  for (CallTree& tree : summary.trees) {
    for (CallTree::Node& node : tree.nodes)
      node.longest_slice = global_id(origin.id, row_of(node.longest_slice));
    summary.moved_leaves = name_graph_replays(tree, captures_for(summary, origin, job));
  }
  Summary::Source& source = summary.sources[origin.id] = tagged::decode<Summary::Source>(blocks["source"]);
  source.origin = origin;
  source.problems = tagged::decode<std::vector<Problem>>(blocks["problems"]);
  if (has_no_part) {
    source = {.origin = origin,
              .format = source.format,
              .slices = source.slices,
              .time = source.time,
              .problems = source.problems};
    return summary;
  }
  for (size_t at = 0; at < topics().size(); ++at) {
    TopicState& state = *summary.topics.all[at];
    const std::string_view name = topics()[at].name;
    if (blocks.contains(name)) {
      state.decode(blocks[name], origin.id);
    } else if (state.is_stored()) {
      source.problems.push_back(
          {.kind = std::string(problem_kind::kOlderSummary),
           .file = origin.path,
           .message = fmt::format("its summary is older than the analysis of {}, which leaves this rank out. "
                                  "Run `accelscope summarise` again",
                                  name)});
    }
    state.judge(summary, job);
  }
  return summary;
}

Selection machine_selection(const Selection& selection, const std::map<int64_t, Summary::Source>& sources,
                            std::span<const Summary::Step> steps) {
  if (!selection.steps) return selection;
  std::optional<Interval> hull;
  for (const Summary::Step& step : steps) {
    const auto resolve = [&](const TimeBound& bound) {
      return bound.is_absolute ? bound.ns : saturating_add(sources.at(step.source).time.start, bound.ns);
    };
    Interval time = step.bounds;
    if (selection.from) time.start = std::max(time.start, resolve(*selection.from));
    if (selection.to) time.end = std::min(time.end, resolve(*selection.to));
    if (time.start < time.end) extend(hull, time);
  }
  if (!hull) return selection;
  return {.from = TimeBound{hull->start, true}, .to = TimeBound{hull->end, true}};
}

}  // namespace accelscope
