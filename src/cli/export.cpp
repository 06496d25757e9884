#include <fmt/core.h>
#include <iostream>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/selection.h"
#include "cli/serve.h"
#include "cli/terminal.h"
#include "profile/analysis/report_page.h"
#include "profile/export/database_export.h"
#include "profile/export/html_report.h"
#include "profile/export/perfetto_export.h"
#include "profile/export/trace_export.h"
#include "render/escape.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

constexpr int kHtmlTop = 20;

struct ExportFlags {
  InputFlags input;
  SelectionFlags selection;
  std::optional<std::string> output;
  std::optional<int> top;
};

enum class ExportForm : uint8_t { trace, perfetto, database, html };

ExportForm form_of(const std::optional<std::string>& output) {
  constexpr const char* kForms =
      ".json or .json.gz for a Chrome trace, .pftrace for Perfetto, .sqlite for the tables or .html for a "
      "report";
  if (!output) throw Error(fmt::format("-o FILE is missing. Its ending chooses the form: {}.", kForms));
  if (output->ends_with(".json") || output->ends_with(".json.gz")) return ExportForm::trace;
  if (output->ends_with(".pftrace") || output->ends_with(".pftrace.gz")) return ExportForm::perfetto;
  if (output->ends_with(".sqlite")) return ExportForm::database;
  if (output->ends_with(".html")) return ExportForm::html;
  throw Error(fmt::format("cannot tell what to write to {}. Let its name end in {}.", *output, kForms));
}

// OutputFile spares what is read. A profile's folder also holds raw data that is not, and cannot be made
// again.
void check_spares_folders(const fs::path& output, const std::vector<fs::path>& inputs) {
  if (!is_file(output)) return;
  std::error_code error;
  for (fs::path above = fs::canonical(output, error).parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (std::ranges::any_of(inputs,
                            [&](const fs::path& input) { return fs::equivalent(input, above, error); }))
      throw Error(fmt::format("{} lies among the inputs and would be lost. Choose another name with -o.",
                              output.string()));
  }
}

Exit run_export(const ExportFlags& flags) {
  const ExportForm form = form_of(flags.output);
  const fs::path path = flags.output.value_or("");
  const Selection selection = flags.selection.value();
  const std::vector<fs::path> paths = flags.input.paths();
  check_spares_folders(path, paths);
  OutputFile out(path);
  Profile profile;
  Report report;
  if (form == ExportForm::html) {
    report = load_report(flags.input, selection);
  } else {
    Progress progress;
    const ProgressBar bar(progress);
    LoadOptions options = flags.input.options(&progress);
    options.read.keep_args = true;
    if (form != ExportForm::database) options.timelines = Timelines::required;
    profile = load_profile(paths, options);
    report = checked_report(profile, selection, options);
  }
  const auto holds_a_slice = [&](const Profile::Member& member) {
    return !Cut(member.partition, selection).is_empty();
  };
  if (form != ExportForm::html && !selection.is_everything() &&
      std::ranges::none_of(profile.members, holds_a_slice))
    throw Error("no slice lies in that cut, so nothing was written. Widen --from, --to or --step.");
  warn_about(report.problems);

  if (form == ExportForm::trace) {
    export_trace(profile, selection, report, out);
  } else if (form == ExportForm::perfetto) {
    export_perfetto(profile, selection, report, out);
  } else if (form == ExportForm::database) {
    export_database(profile, selection, report, out);
  } else {
    Page page = full_report_page(report, flags.top.value_or(kHtmlTop));
    page.title += flags.selection.remark();
    page.heading = "accelscope report of " + title_of(paths.front());
    out.write(html_report(page, report));
  }
  out.commit();
  if (is_file(path)) {
    std::cerr << fmt::format("Wrote {} ({}).\n", for_terminal(path.string()),
                             format_bytes(static_cast<double>(size_on_disk(path))));
  }
  return kDone;
}

std::function<Exit()> declare_export(Flags& flags) {
  auto own = std::make_shared<ExportFlags>();
  flags.text("-o,--output", "FILE", own->output, "Ends in .json, .json.gz, .pftrace, .sqlite or .html");
  flags.number("--top", own->top, 0, INT32_MAX, "Lines of each list in an HTML report (default: 20)");
  own->selection.declare(flags);
  own->input.declare_given(flags);
  own->input.declare(flags);
  return [own] { return run_export(*own); };
}

}  // namespace

const Command kExportCommand{"export", "Write a cut as a trace, SQLite or an HTML report",
                             "export profiles/ --step 10 -o step10.json.gz", declare_export};

}  // namespace accelscope::cli
