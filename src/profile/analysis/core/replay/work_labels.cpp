#include "profile/analysis/core/replay/work_labels.h"

#include <unordered_map>

#include "base/pieces.h"

namespace accelscope::replay {
namespace {

// Numbers the distinct pairs of a leaf and a name from 1, in the order in which they come.
class LabelNumbers {
 public:
  struct Key {
    uint32_t leaf;
    StringId name;
  };

  uint32_t operator[](Key key) {
    if (key.leaf >= latest_.size()) latest_.resize(key.leaf + 1);
    uint32_t& latest = latest_[key.leaf];
    if (latest != 0 && keys_[latest - 1].name == key.name) return latest;
    const auto [entry, is_new] = known_.try_emplace((uint64_t{key.leaf} << 32U) | key.name, keys_.size() + 1);
    if (is_new) keys_.push_back(key);
    return latest = entry->second;
  }

  std::span<const Key> keys() const { return keys_; }

 private:
  std::vector<Key> keys_;
  std::vector<uint32_t> latest_;  // by leaf, which seldom has two names
  std::unordered_map<uint64_t, uint32_t> known_;
};

}  // namespace

// Each part numbers its own labels, and the numbers are then made common.
Graph add_labels(const RankData& rank, UnlabelledGraph graph) {
  const CallTree& tree = rank.summary.trees.at(0);
  const std::span<Node> nodes = graph.nodes;
  const Cuts cuts = Cuts::parts(nodes.size());
  std::vector<LabelNumbers> parts = cuts.map([&](size_t begin, size_t end) {
    LabelNumbers numbers;
    for (Node& node : nodes.subspan(begin, end - begin)) {
      if (node.label == 0) continue;
      const uint32_t leaf = rank.leaf_of(node.label - 1);
      node.label = numbers[{leaf, rank.partition.slices.name[node.label - 1]}];
      if (node.cause == Cause::compute && tree.nodes[leaf].family == Family::layout)
        node.traits |= static_cast<uint8_t>(bits(Trait::layout));
    }
    return numbers;
  });
  LabelNumbers& all = parts[0];
  std::vector<std::vector<uint32_t>> common(cuts.count, {0});
  for (size_t part = 1; part < cuts.count; ++part) {
    for (const LabelNumbers::Key key : parts[part].keys()) common[part].push_back(all[key]);
  }
  for_each_piece(nodes.size() - cuts[1], [&](size_t begin, size_t end) {
    size_t part = 1;
    for (size_t at = cuts[1] + begin, last = cuts[1] + end; at < last; ++part) {
      for (const size_t stop = std::min(last, cuts[part + 1]); at < stop; ++at)
        nodes[at].label = common[part][nodes[at].label];
    }
  });
  graph.layout.labels->get([&] {
    Labels labels{.tree = tree};
    for (const auto [leaf, name] : all.keys())
      labels.all.push_back({leaf, std::string(rank.partition.strings[name])});
    return labels;
  });
  return {std::move(graph.nodes), std::move(graph.edges), {std::move(graph.layout)}};
}

}  // namespace accelscope::replay
