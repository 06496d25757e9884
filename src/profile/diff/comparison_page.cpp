#include "profile/diff/comparison_page.h"

#include <cmath>

#include "profile/model/names/short_name.h"
#include "render/problems.h"
#include "render/ranking.h"

namespace accelscope {
namespace {

using Change = Comparison::Change;
using Basis = Comparison::Basis;

std::string signed_duration(int64_t ns) {
  return ns == 0 ? "0" : (ns > 0 ? "+" : "-") + format_duration(std::abs(ns));
}

std::string calls_text(const Change& change) {
  const auto number = [](double calls) {
    return calls >= 100 ? format_count(std::llround(calls)) : fmt::format("{:.3g}", calls);
  };
  const std::string before = number(change.before_calls);
  const std::string after = number(change.after_calls);
  return before == after ? before : fmt::format("{} to {}", before, after);
}

std::string note_on(const Change& change) {
  if (change.before_calls == 0) return "new";
  if (change.after_calls == 0) return "gone";
  return change.is_noise.value_or(false) ? "noise" : "";
}

enum class Calls : uint8_t { hidden, shown };

Section change_section(Section section, std::vector<Change> rows, size_t top, Calls calls) {
  std::erase_if(rows, [&](const Change& row) {
    return calls == Calls::shown ? row.delta_ns() == 0 && row.from_calls_ns() == 0
                                 : row.before_ns == 0 && row.after_ns == 0;
  });
  keep_top(rows, top, [](const Change& row) { return std::abs(row.delta_ns()); }, section);
  section.headings = {"", "before", "after", "change"};
  if (calls == Calls::shown)
    section.headings.insert(section.headings.end(), {"calls", "by count", "by speed"});
  section.headings.emplace_back();
  for (const Change& row : rows) {
    Section::Line line{.cells = {short_name(row.name), format_duration(row.before_ns),
                                 format_duration(row.after_ns), signed_duration(row.delta_ns())},
                       .share = share_of(row.delta_ns(), std::abs(rows.front().delta_ns()))};
    if (calls == Calls::shown)
      line.cells.insert(line.cells.end(), {calls_text(row), signed_duration(row.from_calls_ns()),
                                           signed_duration(row.from_time_per_call_ns)});
    line.cells.push_back(note_on(row));
    section.lines.push_back(std::move(line));
  }
  return section;
}

Table change_table(std::span<const Change> changes) {
  Table table{{"change",
               "",
               {{"name", Type::text},
                {"delta_ns", Type::integer},
                {"before_ns", Type::integer},
                {"after_ns", Type::integer},
                {"before_calls", Type::real},
                {"after_calls", Type::real},
                {"from_calls_ns", Type::integer},
                {"from_time_per_call_ns", Type::integer},
                {"is_noise", Type::integer}}}};
  for (const Change& row : changes) {
    table.rows.push_back({row.name, row.delta_ns(), row.before_ns, row.after_ns, row.before_calls,
                          row.after_calls, row.from_calls_ns(), row.from_time_per_call_ns,
                          row.is_noise ? Value(int64_t{*row.is_noise ? 1 : 0}) : Value()});
  }
  return table;
}

Table counter_change_table(std::span<const Comparison::CounterChange> changes) {
  Table table{{"counter_change",
               "",
               {{"group_name", Type::text},
                {"name", Type::text},
                {"unit", Type::text},
                {"before", Type::real},
                {"after", Type::real}}}};
  for (const auto& [group, name, unit, before, after] : changes)
    table.rows.push_back({group, name, unit, before, after});
  return table;
}

Table finding_change_table(std::span<const Comparison::FindingChange> changes) {
  Table table{
      {"finding_change",
       "",
       {{"change", Type::text}, {"kind", Type::text}, {"gain_ns", Type::integer}, {"message", Type::text}}}};
  for (const auto& [is_new, kind, gain_ns, message] : changes)
    table.rows.push_back({is_new ? "new" : "gone", kind, value_or_null(gain_ns), message});
  return table;
}

Section counter_change_section(std::span<const Comparison::CounterChange> changes, size_t top) {
  Section section{.title = "Recorded counters",
                  .remark = "the means that changed most",
                  .headings = {"", "", "before", "after"},
                  .text_columns = 2};
  for (const auto& [group, name, unit, before, after] : changes.first(std::min(top, changes.size())))
    section.lines.push_back({{group, name, format_sample(before, unit), format_sample(after, unit)}});
  return section;
}

Table verdict_table(const Comparison& result) {
  constexpr std::array kBasisNames{"step", "capture", "work", "recording"};
  return {{"verdict",
           "",
           {{"basis", Type::text},
            {"before_ns", Type::integer},
            {"after_ns", Type::integer},
            {"percent", Type::real},
            {"noise_ns", Type::integer},
            {"is_noise", Type::integer},
            {"before_steps", Type::integer},
            {"after_steps", Type::integer},
            {"work_ratio", Type::real},
            {"message", Type::text},
            {"profiled_before_ns", Type::integer},
            {"profiled_after_ns", Type::integer}}},
          {{std::string(kBasisNames.at(static_cast<size_t>(result.basis))), result.before_ns, result.after_ns,
            result.percent(), value_or_null(result.noise_ns), int64_t{result.is_noise ? 1 : 0},
            result.before_steps, result.after_steps, result.work_ratio, verdict_of(result),
            result.profiled_ns ? result.profiled_ns->first : Value(),
            result.profiled_ns ? result.profiled_ns->second : Value()}}};
}

std::string time_verdict(const Comparison& comparison) {
  const int64_t delta = comparison.after_ns - comparison.before_ns;
  std::string_view word = delta > 0 ? "Slower" : "Faster";
  if (comparison.is_noise) word = "No clear change";
  if (std::abs(comparison.percent()) < 0.05) word = "No change";
  const std::string times =
      fmt::format("{} before, {} after ({:+.1f}%)", format_duration(comparison.before_ns),
                  format_duration(comparison.after_ns), comparison.percent());
  if (comparison.basis == Basis::work) {
    return fmt::format(
        "{}: the same work takes {}. Judged by its kernels' calls, the second capture holds {:.2f} times the "
        "work of the first; --step-name makes that exact.",
        word, times, comparison.work_ratio);
  }
  if (comparison.basis == Basis::recording)
    return fmt::format("{}: the recording lasts {}. Neither run has kernels to compare.", word, times);
  if (comparison.basis == Basis::capture)
    return fmt::format(
        "{}: the longest span of a device is {}. The runs do not both mark steps, so whole captures are "
        "compared and noise is unknown; --step-name names a marker.",
        word, times);
  const std::string noise = comparison.noise_ns ? fmt::format("Step-to-step noise explains up to {}",
                                                              format_duration(*comparison.noise_ns))
                                                : "One step cannot show noise";
  return fmt::format("{}: a step takes {}. {} ({} before, {} after).", word, times, noise,
                     counted(comparison.before_steps, "step"), comparison.after_steps);
}

}  // namespace

std::string verdict_of(const Comparison& comparison) {
  std::string verdict = time_verdict(comparison);
  if (comparison.profiled_ns) {
    const auto [before, after] = *comparison.profiled_ns;
    const double percent = 100 * share_of(after - before, before);
    verdict += fmt::format(
        " These are estimates without the profiler. Under it, and in the lists, steps take {} and {} "
        "({:+.1f}%){}.",
        format_duration(before), format_duration(after), percent,
        std::abs(comparison.percent()) > std::abs(percent) + 5
            ? ": its cost on the host hides some of the change"
            : "");
  }
  if (!comparison.phases.empty())
    verdict +=
        " Steps are compared within a phase and batch size, at the first run's mix; the lists are of each "
        "run's own mean step.";
  if (!comparison.doubt.empty()) verdict += " This may mislead, as " + comparison.doubt;
  return comparison.hardware_change.empty()
             ? verdict
             : fmt::format("{} The hardware changed from {}.", verdict, comparison.hardware_change);
}

Page comparison_page(const Comparison& comparison, size_t top) {
  constexpr std::array kUnits{"per step and device", "per device", "per device, scaled to the same work", ""};
  Page page{.title = verdict_of(comparison), .heading = "accelscope diff"};
  Section findings{.title = "Findings"};
  for (const auto& [is_new, kind, gain_ns, message] : comparison.findings)
    findings.items.push_back({.lead = fmt::format("{} {}:", is_new ? "new" : "gone", kind),
                              .text = message,
                              .evidence = (is_new ? "after." : "before.") + kind});
  page.add(std::move(findings));
  page.add(change_section({.title = "Categories", .remark = kUnits.at(static_cast<size_t>(comparison.basis))},
                          comparison.categories, comparison.categories.size(), Calls::hidden));
  page.add(change_section({.title = "Idle time by cause"}, comparison.idle_causes, top, Calls::hidden));
  page.add(change_section({.title = "Steps by phase"}, comparison.phases, top, Calls::hidden));
  const bool has_operators = std::ranges::any_of(comparison.operators, [](const Change& row) {
    return row.name != kNoOperator && row.before_calls > 0 && row.after_calls > 0;
  });
  if (has_operators) {
    page.add(change_section(
        {.title = "Operators",
         .remark = comparison.shares_kernels ? "" : "the outermost, as the runs share few kernels"},
        comparison.operators, top, Calls::shown));
  }
  page.add(change_section({.title = "Kernel families"}, comparison.families, top, Calls::shown));
  if (comparison.shares_kernels || !has_operators)
    page.add(change_section({.title = "Kernels"}, comparison.kernels, top, Calls::shown));
  page.add(counter_change_section(comparison.counters, top));
  page.add(problem_section(comparison.problems, "`accelscope report --table problems`"));
  return page;
}

std::vector<std::pair<std::string_view, Table>> comparison_tables(const Comparison& comparison) {
  return {{"verdict", verdict_table(comparison)},
          {"findings", finding_change_table(comparison.findings)},
          {"categories", change_table(comparison.categories)},
          {"idle_causes", change_table(comparison.idle_causes)},
          {"phases", change_table(comparison.phases)},
          {"families", change_table(comparison.families)},
          {"operators", change_table(comparison.operators)},
          {"counters", counter_change_table(comparison.counters)},
          {"changes", change_table(comparison.kernels)}};
}

}  // namespace accelscope
