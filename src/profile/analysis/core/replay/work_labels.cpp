#include "profile/analysis/core/replay/work_labels.h"

#include <unordered_map>

namespace accelscope::replay {

Labels add_labels(const RankData& rank, std::span<Node> nodes) {
  Labels labels{.tree = rank.summary.trees.at(0)};
  struct Latest {
    StringId name = 0;
    uint32_t label = 0;
    bool is_layout = false;
  };
  std::vector<Latest> by_leaf(labels.tree.nodes.size());  // A leaf seldom has two names.
  std::unordered_map<uint64_t, uint32_t> known;
  for (Node& node : nodes) {
    if (node.label == 0) continue;
    const uint32_t leaf = rank.leaf_of(node.label - 1);
    const StringId name = rank.partition.slices.name[node.label - 1];
    Latest& latest = by_leaf[leaf];
    if (latest.label == 0 || latest.name != name) {
      const auto [entry, is_new] = known.try_emplace((uint64_t{leaf} << 32U) | name, labels.all.size());
      if (is_new) labels.all.push_back({leaf, std::string(rank.partition.strings[name])});
      latest = {name, entry->second, labels.tree.nodes[leaf].family == Family::layout};
    }
    node.label = latest.label;
    if (latest.is_layout && node.cause == Cause::compute)
      node.traits |= static_cast<uint8_t>(bits(Trait::layout));
  }
  return labels;
}

}  // namespace accelscope::replay
