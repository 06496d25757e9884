#include "profile/analysis/hang/hang.h"

#include <fmt/format.h>

#include <iostream>

#include "api/briefs.h"
#include "base/limits.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "profile/analysis/report_tables.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

struct HangFlags {
  std::vector<std::string> paths;
  FormatFlag format;
  std::optional<int> world_size;
  std::optional<int> top;
  UserOptions options;
};

Report load_hang(const HangFlags& flags) {
  if (flags.paths.empty())
    throw Error("no input. Give flight recorder dumps, a job's log, or a folder that holds them.");
  Progress progress;
  const ProgressBar bar(progress);
  LoadOptions options = flags.options.for_loading(&progress);
  options.given.world_size = flags.world_size;
  return load_hang_report(std::vector<fs::path>(flags.paths.begin(), flags.paths.end()), options);
}

Exit run_hang(const HangFlags& flags) {
  constexpr int kDefaultLines = 12;
  const Report report = load_hang(flags);
  const hang::Diagnosis* diagnosis = hang::diagnosis_of(report);

  const OutputFormat format = flags.format.value();
  if (flags.format.is_brief()) {
    const std::string size = flags.world_size ? fmt::format(" --world-size={}", *flags.world_size) : "";
    std::cout << hang_brief(report, shell_paths(flags.paths) + size).json();
  } else if (format == OutputFormat::json) {
    const Table verdict = report_table(report, "hang");
    std::vector<std::pair<std::string_view, Value>> values;
    for (size_t at = 0; at < verdict.schema.columns.size(); ++at) {
      if (verdict.schema.columns[at].name != "culprits")
        values.emplace_back(verdict.schema.columns[at].name, verdict.rows[0][at]);
    }
    write_json_tables(
        std::vector<std::pair<std::string_view, Table>>{{"ranks", report_table(report, "hang_ranks")},
                                                        {"problems", report_table(report, "problems")}},
        std::cout, values, fmt::format("\"culprits\": [{}]", fmt::join(diagnosis->culprits, ", ")));
  } else if (format == OutputFormat::csv) {
    warn_about(report.problems);
    write_table(report_table(report, "hang_ranks"), *make_row_writer(format, std::cout));
  } else {
    write_page(hang::hang_page(report, flags.top.value_or(kDefaultLines)), format);
  }
  return kDone;
}

std::function<Exit()> declare_hang(Flags& flags) {
  auto own = std::make_shared<HangFlags>();
  flags.positionals("PATH", own->paths, "Flight recorder dumps, logs, or folders that hold them");
  own->format.declare_with_brief(flags);
  flags.number("--world-size", own->world_size, 1, limit::kJobRanks,
               "The number of ranks, if the inputs do not say");
  flags.number("--top", own->top, 0, INT32_MAX, "Lines of who waits for whom (default: 12)");
  flags.number("--threads", own->options.threads, 1, 1024, "Threads to use (default: one per core)");
  return [own] { return run_hang(*own); };
}

}  // namespace

const Command kHangCommand{"hang", "Say why a job hung, and which ranks are at fault", "hang dumps/ job.log",
                           declare_hang};

}  // namespace accelscope::cli
