#include "profile/analysis/core/rank/build_call_tree.h"

#include "base/pieces.h"
#include "profile/analysis/core/durations.h"
#include "profile/analysis/core/rank/tree_part.h"

// The work is cut by device and time, and each part gets a tree of its own. Merging those in order gives the
// tree that one pass over all the work would.
namespace accelscope {
namespace {

// Calls `visit(device, work)` for the work from `begin` up to `end`, counting through all inputs.
void for_each_work(std::span<const TreeInput> inputs, size_t begin, size_t end, auto visit) {
  for (const auto& [device, work] : inputs) {
    for (size_t at = begin; at < std::min(end, work.size()); ++at) visit(device, work[at]);
    begin -= std::min(begin, work.size());
    end -= std::min(end, work.size());
  }
}

// Gives the place in `all` of each of the part's nodes.
std::vector<uint32_t> merge_part(TreeIndex& all, const CallTree& part) {
  std::vector<uint32_t> texts;
  for (const std::string& text : part.texts) texts.push_back(all.text(text));
  std::vector<uint32_t> places{CallTree::kRoot};
  for (CallTree::Node node : std::span(part.nodes).subspan(1)) {
    node.parent = places[node.parent];
    for (uint32_t* text : {&node.name, &node.inputs, &node.modules}) *text = texts[*text];
    const size_t known = all.size();
    places.push_back(all.find_or_add(node));
    if (places.back() == known) continue;
    CallTree::Node& merged = all[places.back()];
    merged.add(node);
    merged.trimmed_ns = saturating_add(merged.trimmed_ns, node.trimmed_ns);
  }
  return places;
}

}  // namespace

CallTree build_call_tree(const Partition& partition, const Launches& launches, const Steps& steps,
                         Interval window, std::span<const TreeInput> inputs, Buffer<uint32_t>& leaves) {
  const Row first = partition.first_device_slice();
  leaves = filled_buffer(partition.slices.size() - first, CallTree::kRoot);

  // Empty if there are several parts and their tree is too large.
  const auto build = [&](const Cuts& cuts) -> std::optional<CallTree> {
    TreeContext context(partition, launches, cuts.count);
    std::vector<CallTree> trees(cuts.count);
    parallel_for(cuts.count, [&](size_t at) {
      TreePart part(context, at);
      for_each_work(inputs, cuts[at], cuts[at + 1], [&](int32_t device, const Work& work) {
        if (cuts.count > 1 && part.is_full()) return;
        const bool is_at_edge = work.time.start == window.start || work.time.end == window.end;
        leaves[work.slice - first] = part.add(
            work, device, !partition.steps.empty() && !steps.step_of(work),
            is_at_edge ? std::max<int64_t>(0, partition.slices.dur[work.slice] - work.time.length()) : 0);
      });
      trees[at] = std::move(part).finish();
    });
    if (cuts.count == 1) return std::move(trees[0]);

    TreeIndex all;
    std::vector<std::vector<uint32_t>> places;
    for (CallTree& tree : trees) {
      places.push_back(merge_part(all, std::exchange(tree, {})));
      if (all.size() >= CallTree::kMostNodes) return std::nullopt;
    }
    parallel_for(cuts.count - 1, [&](size_t at) {
      for_each_work(inputs, cuts[at + 1], cuts[at + 2], [&](int32_t /*device*/, const Work& work) {
        leaves[work.slice - first] = places[at + 1][leaves[work.slice - first]];
      });
    });
    return std::move(all).finish();
  };

  size_t count = 0;
  for (const TreeInput& input : inputs) count += input.work.size();
  // With a few more parts than threads, the threads end at nearly the same time.
  const size_t parts =
      Team::threads() == 1 ? 1 : std::clamp<size_t>(Team::threads(), 6, TreeContext::kMostParts);
  if (auto tree = build({count, std::clamp<size_t>(Cuts::pieces(count).count, 1, parts)}))
    return std::move(*tree);
  // Which stacks find no room depends on all the work before them.
  return build({count, 1}).value();
}

std::optional<CallTree> tree_of_captures(const Partition& partition, const Launches& launches) {
  const std::vector<GraphCapture> captures = find_graph_captures(partition);
  if (captures.empty()) return std::nullopt;
  TreeContext context(partition, launches, 1);
  TreePart part(context, 0);
  size_t whole = part.size();
  for (size_t at = 0; at < captures.size() && part.add_capture(captures[at]); ++at) whole = part.size();
  CallTree tree = std::move(part).finish();
  tree.nodes.resize(whole);
  return tree;
}

}  // namespace accelscope
