#include "profile/analysis/core/rank/tree_part.h"

#include "base/sort.h"
#include "base/text.h"
#include "profile/analysis/core/durations.h"
#include "profile/model/names/short_name.h"

namespace accelscope {
namespace {

bool is_module(std::string_view name, Kind kind) {
  return kind == Kind::python && !module_class(name).empty();
}

}  // namespace

TreeContext::TreeContext(const Partition& partition, const Launches& launches, size_t parts)
    : partition(partition),
      launches(launches),
      parts(parts),
      replays(partition),
      families(partition),
      marks(partition.slices.size()) {
  const Slices& slices = partition.slices;
  std::atomic<bool> has_frames = false;
  for_each_piece(slices.size(), [&](size_t begin, size_t end) {
    std::fill(&marks[begin], marks.data() + end, Mark{});
    for (auto detail = std::ranges::lower_bound(partition.details, begin, {}, &DetailRow::slice);
         detail != partition.details.end() && detail->slice < end; ++detail) {
      if (detail->key == Detail::inputs || detail->key == Detail::op) marks[detail->slice].has_details = 1;
    }
    if (std::ranges::count(slices.kind.subspan(begin, end - begin), Kind::python) > 0) has_frames = true;
  });
  backward_flows = gather_from_pieces<Flow>(
      has_frames ? partition.flows.size() : 0, [&](size_t begin, size_t end, auto& found) {
        for (const Flow& flow : partition.flows.subspan(begin, end - begin)) {
          if (flow.kind == FlowKind::backward) found.push_back(flow);
        }
      });
  sort_runs(backward_flows.begin(), backward_flows.end(),
            [](const Flow& a, const Flow& b) { return a.to < b.to; });
  for (const Flow& flow : backward_flows) marks[flow.to].is_backward = 1;
  for (const StepMark& step : partition.steps) {
    if (step.phase != Phase::none) phases.emplace(step.start, &step);
  }
}

TreePart::TreePart(TreeContext& context, size_t index)
    : context_(context),
      partition_(context.partition),
      slices_(partition_.slices),
      number_(static_cast<uint32_t>(index + 1)),
      operators_(partition_, is_operator),
      modules_(partition_, is_module),
      names_(partition_.strings.size()) {}

TreePart::Mark TreePart::mark_of(Row row) const {
  return std::atomic_ref(context_.marks[row]).load(std::memory_order_relaxed);
}

// Returns false, and leaves the mark as it is, if `change` does.
bool TreePart::change_mark(Row row, auto change) {
  for (Mark known = mark_of(row);;) {
    Mark next = known;
    if (!change(next)) return false;
    if (context_.parts == 1) {
      context_.marks[row] = next;
      return true;
    }
    if (std::atomic_ref(context_.marks[row]).compare_exchange_weak(known, next, std::memory_order_relaxed))
      return true;
  }
}

// Empty until this part has visited the row.
[[gnu::always_inline]] inline std::optional<uint32_t> TreePart::node_of(Row row) const {
  const Mark mark = mark_of(row);
  if (mark.part == number_) return uint32_t{mark.node};
  if (mark.part == 0) return std::nullopt;
  const auto known = others_slices_.find(row);
  return known == others_slices_.end() ? std::nullopt : std::optional(known->second);
}

uint32_t TreePart::add(const Work& work, int32_t device, bool is_outside_steps, int64_t trimmed_ns) {
  const Name& known = work_named(slices_.name[work.slice]);
  Node leaf{.name = known.as_work,
            .inputs = inputs_of(work.slice),
            .kind = work.kind,
            .family = context_.families[work.slice],
            .element_bytes = known.element_bytes,
            .is_outside_steps = is_outside_steps,
            .device = device,
            .variant = context_.replays.place_of(work.slice)};

  if (const Row origin = context_.launches.origin_of(work.slice); origin != kNoRow) {
    leaf.parent = visit(origin);
    count_direct_call(origin);
  }
  if (mark_of(work.slice).has_details) leaf.parent = enter_own_operator(leaf.parent, work.slice);
  if (is_full()) leaf.inputs = leaf.variant = 0;
  const uint32_t place = tree_.find_or_add(leaf);
  Node& node = tree_[place];
  ++node.calls;
  node.ns = saturating_add(node.ns, work.time.length());
  node.trimmed_ns = saturating_add(node.trimmed_ns, trimmed_ns);
  node.note_longest(work.time.length(), work.slice);
  return place;
}

bool TreePart::add_capture(const GraphCapture& capture) {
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

const TreePart::Name& TreePart::work_named(StringId name) {
  Name& known = names_[name];
  if (known.as_work != 0) return known;
  known.as_work = tree_.text(short_name(partition_.strings[name]));
  known.element_bytes = element_bytes_in(partition_.strings[name]);
  return known;
}

const TreePart::Name& TreePart::frame_of(Row row) {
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

uint32_t TreePart::inputs_of(Row row) {
  if (!mark_of(row).has_details) return 0;
  const StringId inputs = text_detail(partition_.details_of(row), Detail::inputs);
  uint32_t& text = names_[inputs].as_inputs;
  if (text == 0) text = tree_.text(partition_.strings[inputs]);
  return text;
}

// Each piece of work that names its operator counts as one call of it.
uint32_t TreePart::enter_own_operator(uint32_t parent, Row work) {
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

uint32_t TreePart::modules_of(Row backward) {
  if (!mark_of(backward).is_backward) return 0;
  const Row forward = std::ranges::lower_bound(context_.backward_flows, backward, {}, &Flow::to)->from;
  std::string modules;
  for (Row row = modules_.from(forward); row != kNoRow; row = modules_.from(slices_.parent[row]))
    modules.append(partition_.strings[slices_.name[row]]).push_back('\n');
  return tree_.text(modules);
}

// The node of the innermost frame at or above the row. Frames that began before `since` are left out.
uint32_t TreePart::visit(Row innermost, uint32_t top, int64_t since) {
  unvisited_.clear();
  uint32_t node = top;
  for (Row row = innermost; row != kNoRow && (since == INT64_MIN || slices_.ts[row] > since);
       row = slices_.parent[row]) {
    if (const auto known = node_of(row)) {
      node = *known;
      break;
    }
    unvisited_.push_back(row);
  }
  for (; !unvisited_.empty(); unvisited_.pop_back()) {
    const Row row = unvisited_.back();
    const uint32_t parent = std::exchange(node, enter(node, row));
    const bool is_claimed = change_mark(row, [&](Mark& mark) {
      if (mark.part != 0) return false;
      mark.part = number_ & TreeContext::kMostParts;
      mark.node = node & ((1U << Mark::kNodeBits) - 1);
      return true;
    });
    if (!is_claimed) {
      others_slices_[row] = node;
    } else if (node != parent) {
      ++tree_[node].calls;
    }
  }
  return node;
}

const StepMark* TreePart::serving_step_at(Row row) const {
  const auto later = context_.phases.upper_bound(slices_.ts[row]);
  return later == context_.phases.begin() ? nullptr : std::prev(later)->second;
}

uint32_t TreePart::enter(uint32_t parent, Row row) {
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
    like.variant = context_.replays.signature_of(row);
    const StepMark* step = serving_step_at(row);
    if (step != nullptr && step->phase == Phase::decode) like.batch = step->batch;
  }
  const uint32_t node = is_full() ? tree_.find(like) : tree_.find_or_add(like);
  return node == CallTree::kRoot ? parent : node;
}

void TreePart::count_direct_call(Row origin) {
  if (std::exchange(last_origin_, origin) == origin) return;
  const Row row = operators_.from(origin);
  const std::optional<uint32_t> node = row == kNoRow ? std::nullopt : node_of(row);
  const auto claim = [](Mark& mark) {
    if (mark.has_direct_work) return false;
    mark.has_direct_work = 1;
    return true;
  };
  if (node && change_mark(row, claim)) ++tree_[*node].direct_calls;
}

}  // namespace accelscope
