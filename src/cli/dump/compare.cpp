#include <fmt/core.h>
#include <iostream>

#include "api/briefs.h"
#include "base/decimal.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/common_flags.h"
#include "cli/dump/commands.h"
#include "cli/dump/filters.h"
#include "cli/serve.h"
#include "render/problems.h"
#include "tensors/pages/pages.h"
#include "tensors/pages/tables.h"

namespace accelscope::cli {
namespace {

struct CompareFlags {
  std::vector<std::string> paths;
  FormatFlag format;
  DumpFilters filters;
  ServerFlags server;
  std::optional<std::string> mapping;
  std::optional<std::string> tolerance;
  std::optional<std::string> absolute_tolerance;
  std::string table;
  bool by_order = false;
  bool requires_all = false;
  bool view = false;
};

std::optional<double> parse_tolerance(const char* flag, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto number = parse_finite(*text);
  if (!number || *number < 0)
    throw Error(fmt::format("{} cannot be '{}'. It takes a number such as 1e-3.", flag, *text));
  return number;
}

void write_json(const ComparedDumps& dumps, std::span<const Problem> problems, const DumpFilters& filters) {
  const DumpComparison& comparison = dumps.comparison;
  std::cout << JsonObjectWriter()
                   .add_raw("first_divergence", json_first_divergence(comparison))
                   .add("message", comparison.verdict())
                   .add_raw("doubts", json_doubts(comparison))
                   .add_raw("tensors", json_rows(filters.first_rows(compared_table(comparison))))
                   .add_raw("unmatched", json_rows(filters.first_rows(unmatched_table(comparison))))
                   .add_raw("problems", json_rows(table_of(problems)))
                   .text()
            << '\n';
}

Exit run_compare(const CompareFlags& flags) {
  expect_paths(flags.paths, 2, "compare TEST REFERENCE");
  const CompareOptions options{flags.mapping ? read_name_mapping(*flags.mapping) : NameMapping(),
                               flags.by_order, parse_tolerance("--tolerance", flags.tolerance),
                               parse_tolerance("--atol", flags.absolute_tolerance).value_or(0),
                               flags.filters.threads()};
  const auto dumps = std::make_shared<ComparedDumps>(
      ComparedDumps{flags.filters.load(flags.paths[0]), flags.filters.load(flags.paths[1])});
  dumps->comparison = compare_dumps(dumps->test, dumps->reference, options);
  DumpComparison& result = dumps->comparison;
  if (const int64_t count = result.pairs_without_figures();
      flags.requires_all && count > 0 && result.doubts.empty())
    result.doubts.push_back(
        fmt::format(R"(There are no figures to compare for {}. Dump both with "dump_data": "tensor".)",
                    counted(count, "tensor")));
  const std::vector<Problem> problems = dumps->problems();
  const OutputFormat format = flags.format.value();
  if (flags.view) {
    warn_about(problems);
    return serve(
        fmt::format("{} against {}", title_of(flags.paths[0]), title_of(flags.paths[1])), flags.server,
        [&](server::Viewer& viewer, Progress& /*progress*/) { viewer.show({}, 1, {}, {.tensors = dumps}); });
  }
  if (flags.format.is_brief(!flags.table.empty())) {
    const std::string matching =
        shell_flag("--mapping", flags.mapping) + shell_flag("--tolerance", flags.tolerance) +
        shell_flag("--atol", flags.absolute_tolerance) + (flags.by_order ? " --by-order" : "");
    std::cout
        << dump_comparison_brief(*dumps, shell_paths(flags.paths) + flags.filters.words() + matching).json();
  } else if (format == OutputFormat::json) {
    write_json(*dumps, problems, flags.filters);
  } else if (format == OutputFormat::csv || !flags.table.empty()) {
    warn_about(problems);
    write_table(flags.filters.first_rows(
                    (flags.table == "unmatched" ? unmatched_table : compared_table)(dumps->comparison)),
                *make_row_writer(format, std::cout));
  } else {
    write_page(dump_comparison_page(dumps->comparison, dumps->test, problems, flags.filters.top()), format);
  }
  const bool is_whole = result.only_in_test.empty() && result.only_in_reference.empty();
  if (result.divergence || (flags.requires_all && !is_whole)) return kCheckFailed;
  if (!result.cannot_tell()) return kDone;
  log::error("the check cannot tell: {}", result.doubts.front());
  return kBadUsageOrInput;
}

std::function<Exit()> declare_compare(Flags& flags) {
  auto own = std::make_shared<CompareFlags>();
  flags.positionals("TEST_REFERENCE", own->paths, "The dump in doubt, then the one that is trusted");
  own->format.declare_with_brief(flags);
  flags.table(own->table, {{"tensors", {}}, {"unmatched", {}}}, "One table in full: tensors or unmatched");
  flags.text("--mapping", "FILE", own->mapping, "Pairs of names: JSON, or a table headed test,reference");
  flags.toggle("--require-all", own->requires_all, "Also exit 1 if a tensor has no match");
  flags.toggle("--by-order", own->by_order, "Match calls by their order, not their names");
  flags.text("--tolerance,--rtol", "X", own->tolerance, "The relative error to tolerate (default: by type)");
  flags.text("--atol", "X", own->absolute_tolerance, "Tolerate a tensor whose elements all differ by less");
  own->filters.declare(flags);
  own->filters.declare_top(flags);
  flags.toggle("--view", own->view, "Plot the errors in the browser");
  own->server.declare(flags);
  return [own] { return run_compare(*own); };
}

}  // namespace

const Command kDumpCompareCommand{"compare", "Name the first operator at which two dumps diverge",
                                  "dump compare test/ reference/", declare_compare};

}  // namespace accelscope::cli
