#include <iostream>

#include "api/briefs.h"
#include "base/log.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "profile/analysis/report_page.h"
#include "profile/analysis/report_tables.h"
#include "profile/diff/gate.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

constexpr int kDefaultTop = 8;

struct ReportFlags {
  InputFlags input;
  FormatFlag format;
  SelectionFlags selection;
  bool shows_all = false;
  std::optional<int> top;
  std::string table;
  std::vector<std::string> fail_on;
};

void write_tables(const Report& report, const ReportFlags& flags) {
  const OutputFormat format = flags.format.value();
  const std::string_view only =
      flags.table.empty() && format == OutputFormat::csv ? "devices" : std::string_view(flags.table);
  std::vector<std::pair<std::string_view, Table>> tables;
  for (const auto& [key, make, traits] : report_tables()) {
    if (only.empty() ? (traits & ReportTable::kBulky) != 0 && !flags.shows_all : key != only) continue;
    tables.emplace_back(
        key, first_rows(make(report), (traits & ReportTable::kRanked) != 0 ? flags.top : std::nullopt));
  }
  if (!only.empty() && only != "problems") warn_about(report.problems);
  if (format == OutputFormat::json) {
    std::vector<std::pair<std::string_view, Value>> values;
    if (only.empty()) {
      const auto time = report.step_time();
      values.emplace_back("step_time_ns", time ? Value(time->mean_ns) : Value());
      values.emplace_back("unprofiled_step_time_ns", value_or_null(report.replay.unprofiled_ns));
    }
    write_json_tables(tables, std::cout, values);
  } else {
    write_table(tables.front().second, *make_row_writer(format, std::cout));
  }
}

void write_report(const Report& report, const ReportFlags& flags) {
  const log::Stage stage("write report");
  const OutputFormat format = flags.format.value();
  if (flags.format.is_brief(!flags.table.empty())) {
    std::cout << report_brief(report, flags.input.words() + flags.selection.words()).json();
  } else if (!flags.table.empty() || format == OutputFormat::json || format == OutputFormat::csv) {
    write_tables(report, flags);
  } else {
    Page page = (flags.shows_all ? full_report_page : report_page)(report, flags.top.value_or(kDefaultTop));
    page.title += flags.selection.remark();
    write_page(page, format);
  }
}

Exit run_report(const ReportFlags& flags) {
  const Report report = load_report(flags.input, flags.selection.value());
  write_report(report, flags);
  if (flags.fail_on.empty()) return kDone;
  const std::vector<const Finding*> found = findings_among(report, flags.fail_on);
  for (const Finding* finding : found)
    log::error("the check fails on {}: {}", finding->kind, finding->message);
  return found.empty() ? kDone : kCheckFailed;
}

std::function<Exit()> declare_report(Flags& flags) {
  auto own = std::make_shared<ReportFlags>();
  std::vector<std::pair<std::string_view, TableSchema>> tables;
  for (const ReportTable& table : report_tables()) tables.emplace_back(table.key, table.make({}).schema);
  own->format.declare_with_brief(flags);
  flags.toggle("--all", own->shows_all, "Every analysis, not only what fits one screen");
  flags.choices("--fail-on", "KIND", own->fail_on, kinds_to_fail_on(),
                "Exit 1 on a finding of this kind, or of any, and 2 if the\nprofile cannot tell");
  flags.table(own->table, std::move(tables),
              "One table in full, such as operators, collectives or idle;\n--table '?' lists them");
  flags.number("--top", own->top, 0, INT32_MAX,
               "Lines of each list (default: 8 on the screen, all in tables)");
  own->selection.declare(flags);
  own->input.declare_given(flags);
  own->input.declare(flags);
  return [own] { return run_report(*own); };
}

}  // namespace

const Command kReportCommand{"report", "Show where the device time went", "report profiles/ --step 10",
                             declare_report};

}  // namespace accelscope::cli
