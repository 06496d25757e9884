#include "analysis/attribution.h"

#include "analysis/durations.h"
#include "base/text.h"

namespace accelscope {
namespace {

bool is_backward_operator(std::string_view name) {
  return name.starts_with("autograd::engine::") || name.ends_with("AccumulateGrad") ||
         name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Backward");
}

class Attributor {
 public:
  using Node = CallTree::Node;

  Attributor(const CallTree& tree, Attribution& out)
      : tree_(tree), out_(out), is_counted_(tree.nodes.size()) {}

  void add_leaf(const Node& leaf) {
    leaf_ = &leaf;
    stack_.clear();
    for (uint32_t at = leaf.parent; at != CallTree::kRoot; at = tree_.nodes[at].parent)
      stack_.push_back(&tree_.nodes[at]);
    pass_ = pass();
    credit_work(out_.passes, kPassNames[static_cast<size_t>(pass_)]);
    credit_work(out_.families, name_of(leaf.family));
    credit_operators();
    credit(out_.annotations, names_of(Kind::annotation));
    credit(out_.python_frames, names_of(Kind::python));
    credit(out_.modules, modules());
    credit_shapes();
  }

  void add_calls(const Node& frame) {
    const std::string_view name = tree_.name_of(frame);
    const auto add = [](Attribution::ByName& shares, std::string_view key, int64_t calls) {
      if (const auto share = shares.find(key); share != shares.end()) share->second.calls += calls;
    };
    if (frame.kind == Kind::op) add(out_.operators, name, frame.direct_calls);
    if (frame.kind == Kind::annotation) add(out_.annotations, name, frame.calls);
    if (frame.kind == Kind::python) {
      add(out_.python_frames, name, frame.calls);
      add(out_.modules, module_class(name), frame.calls);
    }
  }

 private:
  using Names = std::vector<std::string_view>;  // innermost first

  Pass pass() const {
    bool has_operator = false;
    for (const Node* frame : stack_) {
      const std::string_view name = tree_.name_of(*frame);
      if (frame->kind != Kind::python && is_backward_operator(name)) return Pass::backward;
      if (name.starts_with("Optimizer.")) return Pass::optimizer;
      has_operator |= frame->kind == Kind::op;
    }
    return has_operator ? Pass::forward : Pass::unknown;
  }

  Names names_of(Kind kind) const {
    Names names;
    for (const Node* frame : stack_) {
      if (frame->kind == kind) names.push_back(tree_.name_of(*frame));
    }
    return names;
  }

  Names modules() const {
    Names names;
    for (const Node* frame : stack_) {
      if (frame->kind == Kind::python) names.push_back(module_class(tree_.name_of(*frame)));
      if (frame->modules != 0)
        std::ranges::copy(split(tree_.texts[frame->modules], '\n'), std::back_inserter(names));
    }
    std::erase(names, "");
    return names;
  }

  void credit_self(Share& share) const {
    share.kernels += leaf_->calls;
    share.self_ns = saturating_add(share.self_ns, leaf_->ns);
    if (pass_ == Pass::backward) share.backward_ns = saturating_add(share.backward_ns, leaf_->ns);
  }

  void credit_total(Share& share) const {
    share.total_ns = saturating_add(share.total_ns, leaf_->ns);
    if (std::pair(leaf_->longest_ns, -leaf_->longest_slice) <=
        std::pair(share.longest_ns, -share.longest_slice))
      return;
    share.longest_ns = leaf_->longest_ns;
    share.longest_slice = leaf_->longest_slice;
  }

  static Share& share_of(Attribution::ByName& shares, std::string_view name) {
    const auto known = shares.find(name);
    return known != shares.end() ? known->second : shares[std::string(name)];
  }

  // A name that is twice in a stack counts once.
  void credit(Attribution::ByName& shares, Names names) const {
    if (names.empty()) return;
    credit_self(share_of(shares, names.front()));
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    for (const std::string_view name : names) credit_total(share_of(shares, name));
  }

  void credit_work(Attribution::ByName& shares, std::string_view name) const {
    credit(shares, {name});
    share_of(shares, name).calls += leaf_->calls;
  }

  // Many leaves lie under one frame, whose calls must count once.
  void count_once(Share& share, const Node& frame, unsigned purpose) {
    uint8_t& counted = is_counted_[&frame - tree_.nodes.data()];
    if ((counted & purpose) == 0) share.calls += frame.calls;
    counted = static_cast<uint8_t>(counted | purpose);
  }

  void credit_operators() {
    const Node* outer = nullptr;
    for (const Node* frame : stack_) {
      if (frame->kind == Kind::op && (outer == nullptr || tree_.name_of(*frame).starts_with("aten::")))
        outer = frame;
    }
    if (outer == nullptr) {
      const char* name = names_of(Kind::call).empty() ? kNoOperator : kGraphReplay;
      credit_work(out_.operators, name);
      credit_work(out_.outer_operators, leaf_->kind == Kind::communication ? name_of(leaf_->kind) : name);
      return;
    }
    credit(out_.operators, names_of(Kind::op));
    if (leaf_->kind == Kind::communication) {
      credit_work(out_.outer_operators, name_of(leaf_->kind));  // Each back end has operators of its own.
    } else {
      credit(out_.outer_operators, {tree_.name_of(*outer)});
      count_once(share_of(out_.outer_operators, tree_.name_of(*outer)), *outer, 1);
    }
  }

  const std::optional<Arithmetic>& arithmetic(const Node& node) {
    const auto [known, is_new] = arithmetic_.try_emplace({node.name, node.inputs});
    if (is_new) known->second = arithmetic_of(tree_.name_of(node), Inputs::of(tree_.texts[node.inputs]));
    return known->second;
  }

  // The operator whose arithmetic is known, else the innermost that has shapes, else the kernel itself.
  void credit_shapes() {
    const Node* chosen = nullptr;
    for (const Node* frame : stack_) {
      if (frame->inputs == 0) continue;
      if (chosen == nullptr || (!arithmetic(*chosen) && arithmetic(*frame))) chosen = frame;
    }
    if (chosen == nullptr && leaf_->inputs != 0) chosen = leaf_;
    if (chosen == nullptr) return;
    auto& [share, work] = out_.shapes[{tree_.texts[chosen->name], tree_.texts[chosen->inputs]}];
    work = arithmetic(*chosen);
    credit_self(share);
    credit_total(share);
    count_once(share, *chosen, 2);
  }

  const CallTree& tree_;
  Attribution& out_;
  std::vector<uint8_t> is_counted_;
  std::map<std::pair<uint32_t, uint32_t>, std::optional<Arithmetic>> arithmetic_;
  const Node* leaf_ = nullptr;
  std::vector<const Node*> stack_;  // innermost first
  Pass pass_ = Pass::unknown;
};

}  // namespace

Attribution::Attribution(const CallTree& tree) {
  Attributor attributor(tree, *this);
  for (const CallTree::Node& node : tree.nodes) {
    if (is_work(node.kind)) attributor.add_leaf(node);
  }
  for (const CallTree::Node& node : tree.nodes) attributor.add_calls(node);
}

}  // namespace accelscope
