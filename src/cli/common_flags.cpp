#include "cli/common_flags.h"

#include <iostream>

#include <fmt/core.h>

#include "base/log.h"
#include "base/parallel.h"
#include "cli/terminal.h"
#include "output/report_page.h"
#include "query/derive.h"

namespace accelscope::cli {
namespace {

// In the order of OutputFormat.
std::vector<std::string> format_names() { return {"text", "json", "csv", "markdown"}; }

}  // namespace

void InputFlags::declare(Flags& flags, const char* name, const char* help) {
  flags.positionals(name, paths_, help);
  flags.text("--rank,--ranks", "LIST", ranks_, "Only these ranks, such as 0,4-7");
  flags.repeated("--communication", "REGEX", communication_, "Kernels with such names are communication too");
  flags.text("--step-name", "REGEX", step_name_, "Host slices with such a name are the steps");
  flags.toggle("--fix-device-clock", fix_device_clock_,
               "Rescale times that an Ascend timer's wrong rate distorted");
  flags.toggle("--no-cache", no_cache_, "Neither read nor write the cache");
  flags.number("--threads", threads_, 1, 1024, "Threads to use (default: one per core)");
}

std::vector<fs::path> InputFlags::paths() const {
  if (paths_.empty()) throw Error("no input. Give a profile, or a folder that holds some.");
  return {paths_.begin(), paths_.end()};
}

LoadOptions InputFlags::options(Progress* progress) const {
  return {.read = {.fix_device_clock = fix_device_clock_,
                   .threads = threads_.value_or(available_cores()),
                   .progress = progress,
                   .step_pattern = step_name_.value_or("")},
          .communication_patterns = communication_,
          .ranks = parse_numbers("--rank", ranks_),
          .cache = no_cache_ ? std::nullopt : Cache::settings_from_environment(),
          .derive = [](Partition& partition, const ReadOptions& read) {
            derive(partition, read.keep_args, read.threads);
          }};
}

void FormatFlag::declare(Flags& flags) {
  flags.choice("--format", name_, format_names(), "text (default), json, csv or markdown");
}

OutputFormat FormatFlag::value() const {
  const std::vector<std::string> names = format_names();
  return static_cast<OutputFormat>(std::ranges::find(names, name_) - names.begin());
}

std::optional<NumberSet> parse_numbers(const char* flag, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (auto numbers = NumberSet::parse(*text)) return numbers;
  throw Error(fmt::format("{} cannot be '{}'. It takes numbers and ranges, such as 0,4-7.", flag, *text));
}

void write_page(const Page& page, OutputFormat format) {
  if (format == OutputFormat::markdown) {
    write_markdown(page, std::cout);
  } else {
    write_text(page, describe_stdout(), std::cout);
  }
}

void warn_about(std::span<const Problem> problems) {
  constexpr size_t kMostWarnings = 10;
  for (const Problem& problem : problems.first(std::min(problems.size(), kMostWarnings))) {
    log::warning("{}: {}", problem.kind, describe(problem));
  }
  if (problems.size() > kMostWarnings) {
    log::warning("{} more problems; report --table problems lists them all", problems.size() - kMostWarnings);
  }
}

}  // namespace accelscope::cli
