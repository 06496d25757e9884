#include <iostream>

#include "api/briefs.h"
#include "base/log.h"
#include "base/parallel.h"
#include "cli/common_flags.h"
#include "cli/dump/commands.h"
#include "cli/dump/filters.h"
#include "cli/terminal.h"
#include "render/problems.h"
#include "tensors/pages/pages.h"
#include "tensors/pages/tables.h"
#include "tensors/readers/readers.h"

namespace accelscope::cli {
namespace {

struct ShowFlags {
  std::vector<std::string> paths;
  FormatFlag format;
  DumpFilters filters;
  bool checks = false;
};

Exit run_show(const ShowFlags& flags) {
  expect_paths(flags.paths, 1, "show PATH");
  Dump dump = flags.filters.load(flags.paths.front());
  add_statistics(dump, flags.filters.threads());
  const std::vector<FirstFault> faults = first_faults(dump);
  const OutputFormat format = flags.format.value();
  if (flags.format.is_brief()) {
    std::cout << dump_brief(dump, shell_paths(flags.paths) + flags.filters.words()).json();
  } else if (format == OutputFormat::json) {
    std::cout << json_first_faults(faults)
                     .add_raw("watched", json_rows(watched_table(dump)))
                     .add_raw("tensors", json_rows(flags.filters.first_rows(tensor_table(dump))))
                     .add_raw("problems", json_rows(table_of(dump.problems)))
                     .text()
              << '\n';
  } else if (format == OutputFormat::csv) {
    warn_about(dump.problems);
    write_table(flags.filters.first_rows(tensor_table(dump)), *make_row_writer(format, std::cout));
  } else {
    write_page(dump_page(dump, faults, flags.filters.top()), format);
  }
  if (!flags.checks) return kDone;
  if (std::ranges::count(faults, FirstFault::Kind::nan, &FirstFault::kind) > 0) return kCheckFailed;
  const std::string doubt = doubt_about_nan(dump);
  if (doubt.empty()) return kDone;
  log::error("the check cannot tell: {}", doubt);
  return kBadUsageOrInput;
}

std::function<Exit()> declare_show(Flags& flags) {
  auto own = std::make_shared<ShowFlags>();
  flags.positionals("PATH", own->paths,
                    "A capture, an Ascend or msprobe dump, or .npy, .pb, .pt or .safetensors files");
  own->format.declare_with_brief(flags);
  flags.toggle("--check", own->checks, "Exit 1 if there is a NaN, and 2 if one could have been missed");
  own->filters.declare(flags);
  own->filters.declare_top(flags);
  return [own] { return run_show(*own); };
}

}  // namespace

const Command kDumpShowCommand{"show", "List a dump's tensors, and find the first NaN or Inf",
                               "dump show dump/", declare_show};

}  // namespace accelscope::cli
