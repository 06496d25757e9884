#pragma once

#include "profile/analysis/core/rank/call_tree.h"

namespace accelscope {

// Finds and adds a tree's nodes and texts.
class TreeIndex {
 public:
  using Node = CallTree::Node;

  uint32_t text(std::string_view value) { return texts_.intern(value); }
  Node& operator[](uint32_t node) { return nodes_[node]; }
  size_t size() const { return nodes_.size(); }

  // kRoot if there is none.
  uint32_t find(const Node& like) { return slot_of(like); }

  // A new node is a copy of `like`.
  uint32_t find_or_add(const Node& like) {
    uint32_t& slot = slot_of(like);
    if (slot != CallTree::kRoot) return slot;
    slot = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back(like);
    if (2 * nodes_.size() > slots_.size()) {
      slots_.assign(2 * slots_.size(), CallTree::kRoot);
      for (uint32_t node = 1; node < nodes_.size(); ++node) slot_of(nodes_[node]) = node;
    }
    return static_cast<uint32_t>(nodes_.size() - 1);
  }

  CallTree finish() && {
    CallTree tree{{}, std::move(nodes_)};
    for (StringId id = 0; id < texts_.size(); ++id) tree.texts.emplace_back(texts_[id]);
    return tree;
  }

 private:
  static auto key_of(const Node& node) {
    return std::tuple(node.parent, node.name, node.inputs, node.modules, node.kind, node.family,
                      node.element_bytes, node.is_outside_steps, node.device, node.variant, node.batch);
  }

  uint32_t& slot_of(const Node& like) {
    const uint64_t hash = (like.parent * 0x9e3779b97f4a7c15U) + (like.name * 0xc2b2ae3d27d4eb4fU) +
                          (like.inputs * 0x165667b19e3779f9U) + (like.modules * 0x85ebca77c2b2ae63U) +
                          (like.variant * 0x27d4eb2f165667c5U);
    for (size_t at = hash >> 32U;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == CallTree::kRoot || key_of(nodes_[slot]) == key_of(like)) return slot;
    }
  }

  StringPool texts_;
  std::vector<Node> nodes_{Node{}};
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(1024, CallTree::kRoot);
};

}  // namespace accelscope
