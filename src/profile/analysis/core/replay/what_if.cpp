#include "profile/analysis/core/replay/what_if.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/decimal.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/analysis/core/columns.h"
#include "profile/analysis/core/replay/path_section.h"
#include "profile/analysis/core/topic.h"
#include "profile/model/names/vendor_names.h"

namespace accelscope::replay {
namespace {

Prediction::Scaled parse_scale(const std::string& text) {
  constexpr double kLargestFactor = 1000;
  const size_t equals = text.rfind('=');
  const auto factor =
      equals == std::string::npos ? std::nullopt : parse_finite(trim(text.substr(equals + 1)));
  if (!factor || equals == 0 || *factor < 0 || *factor > kLargestFactor)
    throw Error(
        fmt::format("--scale cannot be '{}'. It takes a regular expression and a factor from 0 to {}, such "
                    "as aten::mm=0.5.",
                    text, kLargestFactor));
  const std::string pattern = text.substr(0, equals);
  if (const RE2 compiled(pattern, RE2::Quiet); !compiled.ok())
    throw Error(fmt::format("--scale cannot be '{}': {}. It takes a regular expression before the =.", text,
                            compiled.error()));
  return {pattern, *factor};
}

// By label: whether the work's name matches, or an operator, a module or an annotation around its launch.
std::vector<bool> matching_labels(const Labels& labels, const RE2& pattern) {
  const auto matches = [&](std::string_view name) {
    return !name.empty() && RE2::PartialMatch(name, pattern);
  };
  const auto matches_frame = [&](std::string_view name) {
    return matches(name) || matches(module_class(name));
  };
  const CallTree& tree = labels.tree;
  std::vector<bool> by_node(tree.nodes.size());
  for (size_t at = 1; at < tree.nodes.size(); ++at) {
    const CallTree::Node& node = tree.nodes[at];
    const std::string_view name = tree.name_of(node);
    const bool is_other_frame = node.kind == Kind::python && module_class(name).empty();
    by_node[at] = by_node[node.parent] || (!is_other_frame && matches_frame(name)) ||
                  std::ranges::any_of(split(tree.texts[node.modules], '\n'), matches_frame);
  }
  std::vector<bool> by_label;
  for (const Labels::Label& label : labels.all)
    by_label.push_back(by_node[label.leaf] || matches(label.name));
  return by_label;
}

bool is_work(const Node& node) { return node.cause <= Cause::copy; }

Change scaling(const Graph& graph, Prediction::Scaled& scale) {
  const RE2 pattern(scale.pattern);
  std::map<int64_t, std::vector<bool>> by_source;
  int64_t steps = 0;
  for (const RankLayout& rank : graph.ranks) {
    const std::vector<bool>& matches = by_source[rank.source] =
        matching_labels(rank.decoded_labels(), pattern);
    steps += std::ssize(rank.steps) + rank.omitted_steps;
    for (const Node& node : graph.nodes.subspan(rank.first, rank.last - rank.first)) {
      if (!is_work(node) || !matches[node.label]) continue;
      ++scale.pieces;
      scale.ns = saturating_add(scale.ns, node.ns);
    }
  }
  if (scale.pieces == 0)
    throw Error(
        fmt::format("--scale '{}' matches no kernel, copy, operator, module or annotation in the steps. "
                    "`report --table kernels` and `--table operators` list their names.",
                    scale.pattern));
  scale.ns /= steps;
  return {.factors = {[by_source, factor = scale.factor](const RankLayout& rank, const Node& node) {
            return is_work(node) && by_source.at(rank.source)[node.label] ? factor : 1;
          }}};
}

// A remedy that needs no finding also serves where its symptom is hidden today, and would show after a
// change.
Change remedy_for(const Report& report, const std::string& kind) {
  std::set<std::string> kinds;
  for (const Finding& finding : report.findings) {
    if (finding.remedy && finding.kind == kind) return *finding.remedy;
    if (finding.remedy) kinds.insert(finding.kind);
  }
  for (const Remedy& remedy : all_remedies()) {
    if (remedy.kind == kind) return remedy.change;
    kinds.emplace(remedy.kind);
  }
  throw Error(
      fmt::format("--without cannot be '{}' for this profile. It takes {}.", kind, fmt::join(kinds, ", ")));
}

bool lacks_ranks(const Report& report) {
  bool lacks = false;
  report.matching.for_each_device([&](std::span<const Matching::Call> calls) {
    lacks |= std::ranges::any_of(calls,
                                 [](const Matching::Call& call) {
                                   return !is_point_to_point(call.signature->operation) &&
                                          call.ranks < call.signature->group_size;
                                 }) ||
             std::ranges::all_of(calls, [](const Matching::Call& call) { return call.ranks == 1; });
  });
  return lacks;
}

std::string verdict_of(const Prediction& prediction, int64_t predicted) {
  const int64_t change = predicted - prediction.baseline_ns;
  if (std::abs(change) <= prediction.baseline_ns / 500)
    return fmt::format("A step would still take {}", format_duration(prediction.baseline_ns));
  return fmt::format("A step would take {} instead of {} ({}{})", format_duration(predicted),
                     format_duration(prediction.baseline_ns), change > 0 ? "+" : "-",
                     format_percent(std::abs(change), prediction.baseline_ns));
}

}  // namespace

void Question::check() const { std::ranges::for_each(scales, parse_scale); }

Prediction what_if(const Report& report, const Question& question) {
  const auto step_time = report.step_time();
  const JobReplay& replay = report.replay;
  if (!step_time || report.devices.empty())
    throw Error("the profile holds no device work to replay. Profile with device activity switched on.");
  const Graph* graph = replay.graph();
  if (graph == nullptr && replay.figures) throw Error(fmt::format("what-if needs {}.", kNeedsForGraph));

  Prediction prediction{.measured_ns = step_time->mean_ns,
                        .unprofiled_ns = replay.unprofiled_ns,
                        .baseline_ns = replay.baseline_ns,
                        .doubt = replay.doubt,
                        .without = question.without};
  if (graph == nullptr) return prediction;
  prediction.replayed_ns = replay.figures->replayed_ns;
  Change change;
  for (const std::string& text : question.scales)
    change += scaling(*graph, prediction.scaled.emplace_back(parse_scale(text)));
  for (const std::string& kind : question.without) change += remedy_for(report, kind);
  if (!replay.doubt.empty()) return prediction;

  if (lacks_ranks(report))
    prediction.caveat =
        "Some ranks are not among the inputs. Waiting for them counts as transfer unless the profile "
        "says otherwise, and does not shrink when they get faster.";
  Experiment experiment(*graph, replay.true_step_ns);
  prediction.predicted_ns = std::max<int64_t>(0, replay.baseline_ns - experiment.gain(change));
  prediction.path = over_all_ranks(experiment.path());
  return prediction;
}

std::optional<int64_t> Prediction::gain_ns() const {
  return predicted_ns ? std::optional(baseline_ns - *predicted_ns) : std::nullopt;
}

std::optional<std::string> Prediction::limited_by() const {
  return path.empty() ? std::nullopt : std::optional(std::string(name_of(by_cause(path).front().cause)));
}

std::vector<std::pair<std::string_view, Value>> Prediction::values() const {
  return {{"measured_ns", measured_ns},
          {"replayed_ns", value_or_null(replayed_ns)},
          {"unprofiled_ns", value_or_null(unprofiled_ns)},
          {"predicted_ns", value_or_null(predicted_ns)},
          {"gain_ns", value_or_null(gain_ns())},
          {"limited_by", value_or_null(limited_by())},
          {"doubt", text_or_null(doubt)},
          {"caveat", text_or_null(caveat)}};
}

Table Prediction::table() const {
  Table table{{"prediction"}, {{}}};
  for (const auto& [name, value] : values()) {
    table.schema.columns.push_back({name, name.ends_with("_ns") ? Type::integer : Type::text});
    table.rows[0].push_back(value);
  }
  return table;
}

Table Prediction::path_table() const {
  Table table{
      {"critical_path", "", {{"cause", Type::text}, {"name", Type::text}, {"step_ns", Type::integer}}}};
  for (const PathShare& share : path)
    table.rows.push_back({std::string(name_of(share.cause)), text_or_null(share.name), share.ns});
  return table;
}

Page Prediction::page() const {
  Page page{
      .title = predicted_ns ? verdict_of(*this, *predicted_ns) : fmt::format("No prediction: {}", doubt),
      .heading = "accelscope what-if"};
  Section changes{.title = "Changes"};
  for (const auto& [pattern, factor, pieces, ns] : scaled)
    changes.items.push_back(
        {fmt::format("{} times {}:", pattern, factor),
         fmt::format("{} of work, {} a step.", counted(pieces, "piece"), format_duration(ns))});
  for (const std::string& kind : without) changes.items.push_back({.lead = "without " + kind});
  page.add(std::move(changes));

  Section times{.title = "Step time", .headings = {"", ""}};
  const auto add = [&](const char* title, std::optional<int64_t> ns) {
    if (ns) times.lines.push_back({{title, format_duration(*ns)}});
  };
  add("measured", measured_ns);
  add("replayed with no change", replayed_ns);
  add("without the profiler", unprofiled_ns);
  add("predicted", predicted_ns);
  if (!caveat.empty()) times.items.push_back({.text = caveat});
  page.add(std::move(times));

  constexpr size_t kMostLines = 8;
  page.add(path_section({.title = "What limits a step then", .remark = "its critical path"}, by_cause(path),
                        kMostLines));
  page.add(path_section({.title = "By operator"}, path, kMostLines));
  return page;
}

}  // namespace accelscope::replay
