#include "profile/analysis/core/rank/call_tree.h"

#include "profile/analysis/core/durations.h"
#include "profile/analysis/core/rank/tree_index.h"

namespace accelscope {

void CallTree::Node::add(const Node& other) {
  calls += other.calls;
  direct_calls += other.direct_calls;
  ns = saturating_add(ns, other.ns);
  note_longest(other.longest_ns, other.longest_slice);
}

bool CallTree::is_consistent() const {
  return !nodes.empty() && std::ranges::all_of(nodes, [&](const Node& node) {
    return std::cmp_less(node.parent, std::max<ptrdiff_t>(&node - nodes.data(), 1)) &&
           std::max({node.name, node.inputs, node.modules}) < texts.size();
  });
}

CallTree merge_trees(std::span<const CallTree> trees, Shapes shapes) {
  TreeIndex all;
  for (const CallTree& tree : trees) {
    std::vector<uint32_t> texts;
    for (const std::string& text : tree.texts) texts.push_back(all.text(text));
    std::vector<uint32_t> places{CallTree::kRoot};
    for (const CallTree::Node& node : std::span(tree.nodes).subspan(1)) {
      const bool is_apart = shapes == Shapes::apart;
      // Such a leaf's work has moved to the operator that its graph's capture names.
      if (node.variant > 0 && node.calls == 0) {
        places.push_back(CallTree::kRoot);
        continue;
      }
      places.push_back(
          all.find_or_add({places[node.parent], texts[node.name], is_apart ? texts[node.inputs] : 0,
                           is_apart ? texts[node.modules] : 0, node.kind, node.family}));
      all[places.back()].add(node);
    }
  }
  return std::move(all).finish();
}

}  // namespace accelscope
