#include "profile/analysis/report_page.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "profile/analysis/core/replay/path_section.h"
#include "profile/analysis/core/topic.h"
#include "profile/analysis/device_section.h"
#include "profile/model/repeating_steps.h"
#include "render/ranking.h"

namespace accelscope {
namespace {

std::string listed(const std::set<std::string>& names) {
  return join(std::vector(names.begin(), names.end()), ", ");
}

std::string title_of(const Report& report) {
  if (report.sources.empty()) return report.side_inputs_text();
  if (const size_t machines = report.recorded_machines(); machines > 0 && machines == report.sources.size()) {
    const Summary::Source& first = report.sources.begin()->second;
    return fmt::format(
        "{}: {}, {}", first.format,
        machines == 1 ? first.origin.label : counted(static_cast<int64_t>(machines), "machine"),
        format_duration(first.time.length()));
  }
  std::set<int64_t> ranks;
  std::set<std::string> formats;
  int64_t slices = 0;
  for (const auto& [id, source] : report.sources) {
    if (!source.origin.is_machine) ranks.insert(source.origin.rank);
    formats.insert(source.format);
    slices += source.slices;
  }
  std::set<std::string> hardware;
  for (const Summary::Device& device : report.devices) hardware.insert(report.hardware(device));
  hardware.erase("");
  const int64_t captures = std::ranges::count_if(report.sources, [](const auto& entry) {
    return entry.second.origin.supplies_graphs && entry.second.origin.is_companion;
  });
  std::vector<int64_t> summarised;
  for (const auto& [id, source] : report.sources) {
    if (source.is_summary) summarised.push_back(source.origin.rank);
  }
  return fmt::format(
      "{}: {}, {}{}, {}{}{}", listed(formats), counted(std::ssize(ranks), "rank"),
      counted(std::ssize(report.devices), "device"), hardware.empty() ? "" : " (" + listed(hardware) + ")",
      counted(slices, "slice"),
      captures == 0 ? "" : fmt::format("; {} only for the capture of graphs", counted(captures, "trace")),
      summarised.empty()
          ? ""
          : fmt::format("; rank {} from the vendor's summaries alone", NumberSet::of(summarised).text()));
}

Section finding_section(const Report& report, size_t most) {
  Section section{.title = "Findings", .table = "finding"};
  for (const Finding* finding : report.findings_by_gain()) {
    if (section.items.size() < most)
      section.items.push_back({finding->kind + ":", report.gain_and_message(*finding), finding->advice});
  }
  if (report.findings.size() > most)
    section.remark = fmt::format("the largest {} of {}", most, report.findings.size());
  return section;
}

Section missing_section(const Report& report) {
  Section section{.title = "Not in this profile", .table = "missing"};
  for (const auto& [analysis, remedy, needs] : report.missing)
    section.items.push_back({analysis + ":", remedy});
  return section;
}

// "Its critical path is 78% compute and 11% host.", for the job that findings are judged for.
std::string critical_path_text(const Report& report) {
  const replay::JobReplay& replay = report.replay;
  // A rank's own path cannot tell waiting from transfer.
  if (!replay.figures || !replay.doubt.empty() || (replay.graph() == nullptr && !report.waiting.empty()))
    return "";
  std::vector<replay::PathShare> causes = by_cause(replay.figures->path);
  std::ranges::stable_sort(causes, std::greater(), &replay::PathShare::unprofiled_ns);
  int64_t total = 0;
  for (const replay::PathShare& cause : causes) total += cause.unprofiled_ns;
  std::vector<std::string> parts;
  for (const replay::PathShare& cause : causes) {
    if (parts.size() < 3 && cause.unprofiled_ns > total / 20)
      parts.push_back(
          fmt::format("{} {}", format_share(share_of(cause.unprofiled_ns, total)), name_of(cause.cause)));
  }
  return parts.empty() ? "" : fmt::format("Its critical path is {}.", join(parts, ", "));
}

void add_step_time(const Report& report, Page& page) {
  const auto time = report.step_time();
  if (!time) return;
  const int64_t steps = std::ssize(time->steps);
  Section section{.title = "Step time " + format_duration(time->mean_ns),
                  .remark = steps == 0 ? "no steps are marked: the whole profile"
                                       : (steps > 1 ? "the mean of " : "") + counted(steps, "step"),
                  .table = "step_time"};
  if (std::ranges::count_if(report.sources,
                            [](const auto& entry) { return !entry.second.origin.is_companion; }) > 1)
    section.remark +=
        fmt::format(" of rank {}{}", report.origin(time->source).rank, steps > 0 ? ", the slowest" : "");
  if (!report.text_fact(time->source, kStepsFact).empty())
    section.remark += ", found from the work that repeats";
  int64_t marked = 0;
  for (const Summary::Step* step : time->steps) marked = saturating_add(marked, step->marked.length());
  if (steps > 0 && marked / steps < time->mean_ns / 10 * 9)
    section.items.push_back(
        {.text = fmt::format("A step's marker covers only {} of that.", format_duration(marked / steps))});
  const replay::JobReplay& replay = report.replay;
  if (replay.true_step_ns) {
    section.items.push_back(
        {.text = fmt::format("Without the profiler it takes {}, as measured. Findings are judged for that.",
                             format_duration(*replay.true_step_ns))});
  } else if (replay.baseline_ns < time->mean_ns / 100 * 97) {
    section.items.push_back(
        {.text = replay.unprofiled_ns
                     ? fmt::format(
                           "Without the profiler it is an estimated {}, and findings are judged for that. "
                           "--step-time gives the true one.",
                           format_duration(replay.baseline_ns))
                     : fmt::format("At least {} of that is due to profiling, which findings leave out.",
                                   format_duration(time->mean_ns - replay.baseline_ns))});
  }
  if (const std::string path = critical_path_text(report); !path.empty())
    section.items.push_back({.text = path});
  for (Headline& headline : headlines(report)) section.items.push_back({.text = std::move(headline.text)});
  page.sections.push_back(std::move(section));
}

// What every form of the report begins with.
Page first_sections(const Report& report, size_t most_findings, size_t top) {
  Page page{.title = title_of(report)};
  for (const Topic& topic : topics()) {
    if (topic.verdict == nullptr) continue;
    for (Section& section : topic.verdict(report, top)) page.add(std::move(section));
  }
  if (report.sources.empty()) return page;
  add_step_time(report, page);
  page.add(finding_section(report, most_findings));
  page.sections.push_back(device_section(report));
  return page;
}

}  // namespace

std::vector<Headline> headlines(const Report& report) {
  std::vector<Headline> all;
  for (const Topic& topic : topics()) {
    if (topic.headline != nullptr) all.push_back(topic.headline(report));
  }
  std::erase_if(all, [](const Headline& headline) { return headline.text.empty(); });
  return all;
}

Page report_page(const Report& report, size_t top) {
  Page page = first_sections(report, 3, top);
  for (const Topic& topic : topics()) {
    for (const auto make : topic.first_screen) page.add(make(report, top));
  }
  page.add(problem_section(report.problems, "--table problems"));
  if (!report.missing.empty()) {
    std::vector<std::string> lacks;
    lacks.reserve(report.missing.size());
    for (const auto& [analysis, remedy, needs] : report.missing)
      lacks.push_back(fmt::format("{} ({})", analysis, remedy));
    page.add({.title = "Not in this profile",
              .remark = "and what would supply it",
              .items = {{.text = join(lacks, "; ")}}});
  }
  if (!report.sources.empty())
    page.footer = "--all shows every analysis: idle causes, collectives, shapes, memory and more.";
  return page;
}

std::vector<AnalysisTab> analysis_tabs(const Report& report, size_t top) {
  std::vector<AnalysisTab> tabs;
  const auto add = [&](std::string_view key, std::string_view title, Section section) {
    if (section.is_empty()) return;
    auto tab = std::ranges::find(tabs, key, &AnalysisTab::key);
    if (tab == tabs.end()) tab = tabs.insert(tab, {key, title});
    tab->sections.push_back(std::move(section));
  };
  for (const Topic& topic : topics()) {
    for (const auto& [key, title, sections] : topic.tabs) {
      for (const auto make : sections) add(key, title, make(report, top));
    }
  }
  add("missing", "Not in this profile", missing_section(report));
  return tabs;
}

Page full_report_page(const Report& report, size_t top) {
  Page page = first_sections(report, report.findings.size(), top);
  for (const Topic& topic : topics()) {
    for (const auto make : topic.overview) page.add(make(report, top));
  }
  for (AnalysisTab& tab : analysis_tabs(report, top)) append(page.sections, tab.sections);
  page.add(problem_section(report.problems, "--table problems"));
  return page;
}

}  // namespace accelscope
