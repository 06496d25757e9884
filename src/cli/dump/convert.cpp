#include <fmt/core.h>
#include <iostream>

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/common_flags.h"
#include "cli/dump/commands.h"
#include "cli/dump/filters.h"
#include "render/escape.h"
#include "render/problems.h"
#include "tensors/convert.h"

namespace accelscope::cli {
namespace {

struct ConvertFlags {
  std::vector<std::string> paths;
  std::optional<std::string> output;
  DumpFilters filters;
};

Exit run_convert(const ConvertFlags& flags) {
  expect_paths(flags.paths, 1, "convert PATH -o DIR");
  if (!flags.output) throw Error("-o DIR is missing. It names the folder for the .npy files.");
  const Dump dump = flags.filters.load(flags.paths.front());
  warn_about(dump.problems);
  const Converted converted = convert_to_npy(dump, *flags.output);
  if (converted.without_values > 0)
    log::warning("no values were dumped for {}", counted(converted.without_values, "tensor"));
  std::cerr << fmt::format(
      "Wrote {} to {}{}.\n", counted(converted.files, "file"), for_terminal(*flags.output),
      converted.widened > 0 ? fmt::format("; {} in a wider type, as NumPy lacks theirs", converted.widened)
                            : "");
  // The files do not show what they lack, so a later comparison would take it for fused away.
  if (const auto damage = std::ranges::find_if(dump.problems, is_damage); damage != dump.problems.end())
    throw InputError(damage->file, "is not whole, so the converted dump is not either",
                     "Copy or dump it again.");
  if (converted.undecoded > 0)
    throw InputError(dump.path,
                     fmt::format("{} could not be decoded, and the converted dump lacks them",
                                 counted(converted.undecoded, "tensor")),
                     "Save them in another type, or choose other operators with --op.");
  return kDone;
}

std::function<Exit()> declare_convert(Flags& flags) {
  auto own = std::make_shared<ConvertFlags>();
  flags.positionals("PATH", own->paths, "A dump, as for show");
  flags.text("-o,--output", "DIR", own->output, "The folder for the .npy files");
  own->filters.declare(flags);
  return [own] { return run_convert(*own); };
}

}  // namespace

const Command kDumpConvertCommand{"convert", "Write a dump's tensors as .npy files in plain layout",
                                  "dump convert dump/ -o arrays", declare_convert};

}  // namespace accelscope::cli
