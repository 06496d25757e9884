#include "profile/analysis/core/rank/call_tree.h"

#include <map>

#include "base/text.h"
#include "profile/analysis/core/durations.h"
#include "profile/analysis/core/rank/ancestors.h"
#include "profile/analysis/core/rank/by_string.h"
#include "profile/analysis/core/rank/graphs.h"
#include "profile/model/names/short_name.h"

namespace accelscope {
namespace {

using Node = CallTree::Node;

// Finds and adds a tree's nodes and texts.
class TreeIndex {
 public:
  uint32_t text(std::string_view value) { return texts_.intern(value); }
  Node& operator[](uint32_t node) { return nodes_[node]; }
  size_t size() const { return nodes_.size(); }

  // kRoot if there is none.
  uint32_t find(const Node& like) { return slot_of(like); }

  // `like` has no calls or time yet.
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

bool is_module(std::string_view name, Kind kind) {
  return kind == Kind::python && !module_class(name).empty();
}

// Of equals it takes the lowest id, so that the order of merging does not matter.
void note_longest(Node& node, int64_t ns, int64_t slice) {
  if (std::pair(ns, -slice) <= std::pair(node.longest_ns, -node.longest_slice)) return;
  node.longest_ns = ns;
  node.longest_slice = slice;
}

}  // namespace

class CallTreeBuilder::State {
 public:
  State(const Partition& partition, const Launches& launches)
      : partition_(partition),
        slices_(partition.slices),
        launches_(launches),
        replays_(partition, launches),
        operators_(partition, is_operator),
        modules_(partition, is_module),
        names_(partition.strings.size()),
        families_(partition.strings, family_of_kernel),
        node_of_(slices_.size()),
        has_direct_work_(slices_.size()),
        has_details_(slices_.size()),
        is_backward_(slices_.size()) {
    std::ranges::fill(node_of_, kUnvisited);
    for (const DetailRow& detail : partition.details) {
      if (detail.key == Detail::inputs || detail.key == Detail::op) has_details_[detail.slice] = true;
    }
    const bool has_frames = std::ranges::find(slices_.kind, Kind::python) != slices_.kind.end();
    for (const Flow& flow : partition.flows) {
      if (flow.kind != FlowKind::backward || !has_frames) continue;
      backward_flows_.push_back(flow);
      is_backward_[flow.to] = true;
    }
    std::ranges::stable_sort(backward_flows_, {}, &Flow::to);
    for (const StepMark& step : partition.steps) {
      if (step.phase != Phase::none) phases_.emplace(step.start, &step);
    }
  }

  uint32_t add(const Work& work, int32_t device, bool is_outside_steps, int64_t trimmed_ns) {
    const StringId name = slices_.name[work.slice];
    const Name& known = work_named(name);
    Node leaf{.name = known.as_work,
              .inputs = inputs_of(work.slice),
              .kind = work.kind,
              .element_bytes = known.element_bytes,
              .is_outside_steps = is_outside_steps,
              .device = device,
              .variant = replays_.place_of(work.slice)};
    if (work.kind == Kind::compute) {
      leaf.family = families_[name];
    } else {
      leaf.family = work.kind == Kind::copy ? Family::copy : Family::communication;
    }
    if (const Row origin = launches_.origin_of(work.slice); origin != kNoRow) {
      leaf.parent = visit(origin);
      count_direct_call(origin);
    }
    if (has_details_[work.slice]) leaf.parent = enter_own_operator(leaf.parent, work.slice);
    if (is_full()) leaf.inputs = leaf.variant = 0;
    const uint32_t place = tree_.find_or_add(leaf);
    Node& node = tree_[place];
    ++node.calls;
    node.ns = saturating_add(node.ns, work.time.length());
    node.trimmed_ns = saturating_add(node.trimmed_ns, trimmed_ns);
    note_longest(node, work.time.length(), work.slice);
    return place;
  }

  // Returns false if there is no room for all of it.
  bool add_capture(const GraphCapture& capture) {
    const auto number = static_cast<uint32_t>(tree_.size());
    const uint32_t top = tree_.find_or_add({.kind = Kind::call, .variant = number, .batch = capture.batch});
    for (const Row call : capture.launches) {
      const bool is_copy = graph_role_of(partition_.strings[slices_.name[call]]) == GraphRole::copy;
      const StringId name =
          is_copy ? slices_.name[call] : text_detail(partition_.details_of(call), Detail::kernel);
      const uint32_t parent = visit(call, top, slices_.ts[capture.begin]);
      if (is_full()) return false;
      count_direct_call(call);
      tree_.find_or_add({.parent = parent,
                         .name = work_named(name).as_work,
                         .kind = is_copy ? Kind::copy : Kind::compute,
                         .variant = static_cast<uint32_t>(tree_.size())});
    }
    return true;
  }

  size_t size() const { return tree_.size(); }
  CallTree finish() && { return std::move(tree_).finish(); }

 private:
  static constexpr uint32_t kUnvisited = UINT32_MAX;

  // Places in the tree's texts, made when first needed.
  struct Name {
    uint32_t as_work = 0;
    uint32_t as_inputs = 0;
    uint32_t as_frame = 0;
    uint32_t as_modules = 0;
    uint8_t element_bytes = 0;
    std::optional<Kind> slice_kind;
    std::optional<Kind> frame_kind;  // for slices of that kind; empty if they are no frames
  };

  bool is_full() const { return tree_.size() >= CallTree::kMostNodes; }

  const Name& work_named(StringId name) {
    Name& known = names_[name];
    if (known.as_work != 0) return known;
    known.as_work = tree_.text(short_name(partition_.strings[name]));
    known.element_bytes = element_bytes_in(partition_.strings[name]);
    return known;
  }

  const Name& frame_of(Row row) {
    Name& known = names_[slices_.name[row]];
    const Kind kind = slices_.kind[row];
    if (known.slice_kind == kind) return known;
    const std::string_view name = partition_.strings[slices_.name[row]];
    known.slice_kind = kind;
    known.frame_kind.reset();
    if (is_operator(name, kind)) {
      known.frame_kind = Kind::op;
    } else if (kind == Kind::python || (kind == Kind::annotation && !name.starts_with(kStepMarker)) ||
               (kind == Kind::call && graph_role_of(name) == GraphRole::replay)) {
      known.frame_kind = kind;
    }
    if (known.frame_kind) known.as_frame = tree_.text(frame_name(name));
    return known;
  }

  uint32_t inputs_of(Row row) {
    if (!has_details_[row]) return 0;
    const StringId inputs = text_detail(partition_.details_of(row), Detail::inputs);
    uint32_t& text = names_[inputs].as_inputs;
    if (text == 0) text = tree_.text(partition_.strings[inputs]);
    return text;
  }

  // Each piece of work that names its operator counts as one call of it.
  uint32_t enter_own_operator(uint32_t parent, Row work) {
    const std::span<const DetailRow> details = partition_.details_of(work);
    const StringId name = text_detail(details, Detail::op);
    if (name == 0) return parent;
    const StringId scope = text_detail(details, Detail::scope);
    uint32_t& modules = names_[scope].as_modules;
    if (modules == 0) modules = tree_.text(modules_in_scope(partition_.strings[scope]));
    const Node like{
        .parent = parent, .name = tree_.text(partition_.strings[name]), .modules = modules, .kind = Kind::op};
    const uint32_t node = is_full() ? tree_.find(like) : tree_.find_or_add(like);
    if (node == CallTree::kRoot) return parent;
    ++tree_[node].calls;
    ++tree_[node].direct_calls;
    return node;
  }

  uint32_t modules_of(Row backward) {
    if (!is_backward_[backward]) return 0;
    const Row forward = std::ranges::lower_bound(backward_flows_, backward, {}, &Flow::to)->from;
    std::string modules;
    for (Row row = modules_.from(forward); row != kNoRow; row = modules_.from(slices_.parent[row]))
      modules.append(partition_.strings[slices_.name[row]]).push_back('\n');
    return tree_.text(modules);
  }

  // The node of the innermost frame at or above the row. Frames that began before `since` are left out.
  uint32_t visit(Row innermost, uint32_t top = CallTree::kRoot, int64_t since = INT64_MIN) {
    unvisited_.clear();
    Row row = innermost;
    const auto is_inside = [&] { return row != kNoRow && slices_.ts[row] > since; };
    for (; is_inside() && node_of_[row] == kUnvisited; row = slices_.parent[row]) unvisited_.push_back(row);
    uint32_t node = is_inside() ? node_of_[row] : top;
    for (; !unvisited_.empty(); unvisited_.pop_back()) {
      row = unvisited_.back();
      node = node_of_[row] = enter(node, row);
    }
    return node;
  }

  const StepMark* serving_step_at(Row row) const {
    const auto later = phases_.upper_bound(slices_.ts[row]);
    return later == phases_.begin() ? nullptr : std::prev(later)->second;
  }

  uint32_t enter(uint32_t parent, Row row) {
    const Name& frame = frame_of(row);
    if (!frame.frame_kind) return parent;
    Node like{.parent = parent, .name = frame.as_frame, .kind = *frame.frame_kind};
    if (like.kind == Kind::op) {
      like.inputs = inputs_of(row);
      like.modules = modules_of(row);
    } else if (like.kind == Kind::annotation && is_serving_step(partition_.strings[slices_.name[row]])) {
      // A server's steps each have a name of their own.
      if (const StepMark* step = serving_step_at(row)) like.name = tree_.text(name_of(step->phase));
      if (like.name == tree_[parent].name) return parent;
    } else if (like.kind == Kind::call) {
      like.variant = replays_.signature_of(row);
      const StepMark* step = serving_step_at(row);
      if (step != nullptr && step->phase == Phase::decode) like.batch = step->batch;
    }
    const uint32_t node = is_full() ? tree_.find(like) : tree_.find_or_add(like);
    if (node == CallTree::kRoot) return parent;
    ++tree_[node].calls;
    return node;
  }

  void count_direct_call(Row origin) {
    if (std::exchange(last_origin_, origin) == origin) return;
    const Row row = operators_.from(origin);
    if (row == kNoRow || has_direct_work_[row] || node_of_[row] == kUnvisited) return;
    has_direct_work_[row] = true;
    ++tree_[node_of_[row]].direct_calls;
  }

  const Partition& partition_;
  const Slices& slices_;
  const Launches& launches_;
  GraphReplays replays_;
  AncestorSearch operators_;
  AncestorSearch modules_;
  TreeIndex tree_;
  std::vector<Name> names_;
  ByString<Family> families_;
  Buffer<uint32_t> node_of_;
  std::vector<bool> has_direct_work_;
  std::vector<bool> has_details_;
  std::vector<bool> is_backward_;
  std::vector<Flow> backward_flows_;
  std::map<int64_t, const StepMark*> phases_;
  std::vector<Row> unvisited_;
  Row last_origin_ = kNoRow;
};

CallTreeBuilder::CallTreeBuilder(const Partition& partition, const Launches& launches)
    : state_(std::make_unique<State>(partition, launches)) {}

CallTreeBuilder::~CallTreeBuilder() = default;

uint32_t CallTreeBuilder::add(const Work& work, int32_t device, bool is_outside_steps, int64_t trimmed_ns) {
  return state_->add(work, device, is_outside_steps, trimmed_ns);
}

CallTree CallTreeBuilder::finish() && { return std::move(*state_).finish(); }

std::optional<CallTree> tree_of_captures(const Partition& partition, const Launches& launches) {
  const std::vector<GraphCapture> captures = find_graph_captures(partition);
  if (captures.empty()) return std::nullopt;
  CallTreeBuilder::State state(partition, launches);
  size_t whole = state.size();
  for (size_t at = 0; at < captures.size() && state.add_capture(captures[at]); ++at) whole = state.size();
  CallTree tree = std::move(state).finish();
  tree.nodes.resize(whole);
  return tree;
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
    for (const Node& node : std::span(tree.nodes).subspan(1)) {
      const bool is_apart = shapes == Shapes::apart;
      // Such a leaf's work has moved to the operator that its graph's capture names.
      if (node.variant > 0 && node.calls == 0) {
        places.push_back(CallTree::kRoot);
        continue;
      }
      places.push_back(
          all.find_or_add({places[node.parent], texts[node.name], is_apart ? texts[node.inputs] : 0,
                           is_apart ? texts[node.modules] : 0, node.kind, node.family}));
      Node& merged = all[places.back()];
      merged.calls += node.calls;
      merged.direct_calls += node.direct_calls;
      merged.ns = saturating_add(merged.ns, node.ns);
      note_longest(merged, node.longest_ns, node.longest_slice);
    }
  }
  return std::move(all).finish();
}

}  // namespace accelscope
