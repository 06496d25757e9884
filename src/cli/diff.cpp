#include <fmt/core.h>
#include <iostream>

#include "api/briefs.h"
#include "base/decimal.h"
#include "base/error.h"
#include "cli/selection.h"
#include "cli/serve.h"
#include "cli/terminal.h"
#include "profile/diff/comparison_page.h"
#include "profile/diff/gate.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

constexpr int kDiffTop = 8;

struct DiffFlags {
  InputFlags input;
  FormatFlag format;
  SelectionFlags selection;
  ServerFlags server;
  std::optional<std::string> fail_above;
  std::optional<int> top;
  std::string table;
  bool view = false;
};

std::optional<double> parse_limit(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto percent = parse_finite(text->ends_with('%') ? text->substr(0, text->size() - 1) : *text);
  if (!percent || *percent < 0)
    throw Error(fmt::format("--fail-above cannot be '{}'. It takes a percentage, such as 3 or 0.5.", *text));
  return percent;
}

Comparison compare_with_progress(const std::vector<fs::path>& paths, const DiffFlags& flags) {
  Progress progress;
  const ProgressBar bar(progress);
  return compare_runs(paths[0], paths[1], flags.input.options(&progress), flags.selection.value());
}

// Each rank's two captures stand together.
Profile load_side_by_side(const std::vector<fs::path>& paths, const LoadOptions& options) {
  Profile both;
  for (const int run : {0, 1}) {
    Profile one = load_profile(std::span(paths).subspan(run, 1), options);
    for (Profile::Member& member : one.members) {
      Origin& origin = member.origin;
      origin.label = (run == 0 ? "before" : "after") + (origin.label.empty() ? "" : " " + origin.label);
      origin.run = (2 * origin.run) + run;
      both.members.push_back(std::move(member));
    }
    both.problems.insert(both.problems.end(), one.problems.begin(), one.problems.end());
  }
  std::ranges::stable_sort(both.members, {},
                           [](const Profile::Member& member) { return member.origin.rank; });
  for (int64_t id = 0; Profile::Member & member : both.members) member.origin.id = id++;
  return both;
}

Exit view_both(const std::vector<fs::path>& paths, const DiffFlags& flags) {
  constexpr int kViewerTop = 10'000;
  const Page page = comparison_page(compare_with_progress(paths, flags), flags.top.value_or(kViewerTop));
  return serve(fmt::format("{} against {}", title_of(paths[1]), title_of(paths[0])), flags.server,
               [&](server::Viewer& viewer, Progress& progress) {
                 LoadOptions options = flags.input.options(&progress);
                 options.read.keep_args = true;
                 options.may_match_nothing = true;  // The comparison has checked both runs together.
                 viewer.show(load_side_by_side(paths, options), options.read.threads, {},
                             {Alignment::starts, page});
               });
}

void write_comparison(const Comparison& comparison, const DiffFlags& flags) {
  const OutputFormat format = flags.format.value();
  if (flags.format.is_brief(!flags.table.empty())) {
    std::cout << comparison_brief(comparison, flags.input.words() + flags.selection.words()).json();
    return;
  }
  if (flags.table.empty() && (format == OutputFormat::markdown || format == OutputFormat::text)) {
    write_page(comparison_page(comparison, flags.top.value_or(kDiffTop)), format);
    return;
  }
  warn_about(comparison.problems);
  auto tables = comparison_tables(comparison);
  if (!flags.table.empty() || format == OutputFormat::csv)
    std::erase_if(tables, [&](const auto& entry) {
      return entry.first != (flags.table.empty() ? "changes" : flags.table);
    });
  for (auto& [key, table] : tables) {
    if (flags.top && key != "verdict" && key != "categories")
      table.rows.resize(std::min<size_t>(table.rows.size(), *flags.top));
  }
  if (format == OutputFormat::json) {
    write_json_tables(tables, std::cout);
  } else {
    write_table(tables.front().second, *make_row_writer(format, std::cout));
  }
}

Exit run_diff(const DiffFlags& flags) {
  const std::vector<fs::path> paths = flags.input.paths();
  if (paths.size() != 2)
    throw Error(fmt::format(
        "diff takes two paths, BEFORE and AFTER, not {}. Give a run of several ranks as its folder.",
        paths.size()));
  const std::optional<double> limit = parse_limit(flags.fail_above);
  if (flags.view && limit) throw Error("--fail-above does not go with --view. Run them one after the other.");
  if (flags.view) return view_both(paths, flags);
  const Comparison comparison = compare_with_progress(paths, flags);
  write_comparison(comparison, flags);
  if (!limit || !is_slower_by(comparison, *limit)) return kDone;
  std::cerr << fmt::format("{:+.2f}% is above the limit of {}%.\n", comparison.percent(), *limit);
  return kCheckFailed;
}

std::function<Exit()> declare_diff(Flags& flags) {
  auto own = std::make_shared<DiffFlags>();
  std::vector<std::pair<std::string_view, TableSchema>> tables;
  for (const auto& [key, table] : comparison_tables({})) tables.emplace_back(key, table.schema);
  own->format.declare_with_brief(flags);
  flags.text("--fail-above", "PERCENT", own->fail_above,
             "Exit 1 if AFTER is slower by more than this, and 2 if the inputs cannot tell");
  flags.table(
      own->table, std::move(tables),
      "One table in full: verdict, findings, categories, idle_causes, phases,\nfamilies, operators, counters "
      "or changes (the kernels)");
  flags.number("--top", own->top, 0, INT32_MAX,
               "Lines of each list (default: 8 on the screen, all in tables)");
  own->selection.declare(flags);
  own->input.declare(flags, "BEFORE_AFTER", "Two runs, each a profile or a folder");
  flags.toggle("--view", own->view, "Show the changes and both timelines in the browser");
  own->server.declare(flags);
  return [own] { return run_diff(*own); };
}

}  // namespace

const Command kDiffCommand{"diff", "Explain what changed between two runs",
                           "diff before/ after/ --fail-above 3", declare_diff};

}  // namespace accelscope::cli
