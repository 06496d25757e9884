#include <fmt/core.h>

#include <iostream>

#include "analysis/tables.h"
#include "base/decimal.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/common_flags.h"
#include "cli/terminal.h"
#include "output/report_page.h"

namespace accelscope::cli {
namespace {

constexpr int kDefaultTop = 8;

struct ReportFlags {
  InputFlags input;
  FormatFlag format;
  std::optional<std::string> steps;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<int> top;
  std::string table;
};

std::optional<TimeBound> parse_bound(const char* flag, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (const auto ts = text->starts_with('@') ? parse_integer(text->substr(1)) : std::nullopt)
    return TimeBound{*ts, true};
  if (const auto offset = *text == "0" ? 0 : parse_duration(*text); offset && *offset >= 0)
    return TimeBound{*offset, false};
  throw Error(
      fmt::format("{} cannot be '{}'. It takes a time after the start with its unit, such as 1.5s or 200ms, "
                  "or @ and a value of the ts column.",
                  flag, *text));
}

Selection parse_selection(const ReportFlags& flags) {
  Selection selection{parse_numbers("--step", flags.steps), parse_bound("--from", flags.from),
                      parse_bound("--to", flags.to)};
  const auto& [steps, from, to] = selection;
  if (from && to && from->is_absolute == to->is_absolute && to->ns <= from->ns) {
    throw Error("--to must be later than --from.");
  }
  return selection;
}

// An empty report for a mistyped filter would look like an idle device.
void check_selection(const Report& report, const Selection& selection) {
  std::vector<int64_t> steps;
  int64_t longest = 0;
  for (const auto& [id, source] : report.sources) {
    steps.insert(steps.end(), source.steps.begin(), source.steps.end());
    longest = std::max(longest, source.time.length());
  }
  if (const auto& wanted = selection.steps;
      wanted && std::ranges::none_of(steps, [&](int64_t step) { return wanted->contains(step); })) {
    throw Error(steps.empty()
                    ? "--step was given, but the profile marks no steps. Use --from and --to instead."
                    : fmt::format("the profile has no step {}. Its steps are {}.", wanted->text(),
                                  NumberSet::of(steps).text()));
  }
  if ((selection.from || selection.to) && report.devices.empty()) {
    log::warning("no device work lies in that time range. The profile is {} long.", format_duration(longest));
  }
}

Report build_report(const ReportFlags& flags, const Selection& selection) {
  Progress progress;
  const ProgressBar bar(progress);
  Digests digests = load_digests(flags.input.paths(), flags.input.options(&progress),
                                 [&](const Partition& partition) { return summarise(partition, selection); });
  const log::Stage stage("merge ranks");
  Summary all;
  for (auto& [origin, digest] : digests.members) {
    auto one = std::any_cast<Summary>(std::move(digest));
    set_origin(one, origin);
    merge(all, std::move(one));
  }
  return finish(std::move(all), std::move(digests.problems));
}

void write_tables(const Report& report, const ReportFlags& flags) {
  const OutputFormat format = flags.format.value();
  const std::string_view only =
      flags.table.empty() && format == OutputFormat::csv ? "devices" : std::string_view(flags.table);
  std::vector<std::pair<std::string_view, Table>> tables;
  for (const auto& [key, make] : report_tables()) {
    if (!only.empty() && key != only) continue;
    auto& rows = tables.emplace_back(key, make(report)).second.rows;
    if (flags.top && (key == "kernels" || key == "copies"))
      rows.resize(std::min<size_t>(rows.size(), *flags.top));
  }
  if (!only.empty() && only != "problems") warn_about(report.problems);
  if (format == OutputFormat::json) {
    write_json_tables(tables, std::cout);
  } else {
    write_table(tables.front().second, *make_row_writer(format, std::cout));
  }
}

Exit run_report(const ReportFlags& flags) {
  const Selection selection = parse_selection(flags);
  const Report report = build_report(flags, selection);
  check_selection(report, selection);

  const log::Stage stage("write report");
  const OutputFormat format = flags.format.value();
  if (!flags.table.empty() || format == OutputFormat::json || format == OutputFormat::csv) {
    write_tables(report, flags);
    return kDone;
  }
  Page page = report_page(report, flags.top.value_or(kDefaultTop));
  if (flags.steps) page.title += "; only step " + *flags.steps;
  if (flags.from) page.title += "; from " + *flags.from;
  if (flags.to) page.title += "; up to " + *flags.to;
  if (format == OutputFormat::markdown) {
    write_markdown(page, std::cout);
  } else {
    write_text(page, describe_stdout(), std::cout);
  }
  return kDone;
}

std::function<Exit()> declare_report(Flags& flags) {
  auto own = std::make_shared<ReportFlags>();
  std::vector<std::string> tables;
  for (const ReportTable& table : report_tables()) tables.emplace_back(table.key);
  own->format.declare(flags);
  flags.choice(
      "--table", own->table, tables,
      "One table in full: devices, steps, kernels, copies, counters,\nfindings, problems, facts or sources");
  flags.number("--top", own->top, 0, INT32_MAX, "Kernels to list (default: 8 on the screen, all in tables)");
  flags.text("--step,--steps", "LIST", own->steps, "Only these steps, such as 10-12");
  flags.text("--from", "TIME", own->from, "Only from this long after each rank's start (1.5s), or from @ts");
  flags.text("--to", "TIME", own->to, "Only up to this time");
  own->input.declare(flags);
  return [own] { return run_report(*own); };
}

}  // namespace

const Command kReportCommand{"report", "Show where the device time went", declare_report};

}  // namespace accelscope::cli
