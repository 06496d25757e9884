#include "cli/common_flags.h"

#include <iostream>

#include <fmt/core.h>

#include "base/log.h"
#include "cli/terminal.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

// In the order of OutputFormat.
std::vector<std::string> format_names() { return {"text", "json", "csv", "markdown"}; }

}  // namespace

void InputFlags::declare(Flags& flags, const char* name, const char* help) {
  flags.text("--rank,--ranks", "LIST", options_.ranks, "Only these ranks, such as 0,4-7");
  declare_for_all_ranks(flags, name, help);
  flags.toggle("--no-cache", options_.no_cache, "Neither read nor write the cache");
}

void InputFlags::declare_given(Flags& flags) {
  flags.text("--step-time", "TIME", options_.step_time,
             "The true step time without the profiler, such as 23ms");
  flags.text("--peak", "LIST", options_.peak,
             "The device, such as 910B3, or its rates: bf16=989,memory=3350");
}

void InputFlags::declare_for_all_ranks(Flags& flags, const char* name, const char* help) {
  flags.positionals(name, paths_, help);
  flags.repeated("--communication", "REGEX", options_.communication,
                 "Kernels with such names are communication too");
  flags.text("--step-name", "REGEX", options_.step_name, "Host slices with such a name are the steps");
  flags.toggle("--fix-device-clock", options_.fix_device_clock,
               "Rescale times that an Ascend timer's wrong rate distorted");
  flags.number("--threads", options_.threads, 1, 1024, "Threads to use (default: one per core)");
}

std::vector<fs::path> InputFlags::paths() const {
  if (paths_.empty()) throw Error("no input. Give a profile, or a folder that holds some.");
  return {paths_.begin(), paths_.end()};
}

void FormatFlag::declare(Flags& flags) {
  flags.choice("--format", name_, format_names(), "text (default), json, csv or markdown");
}

void FormatFlag::declare_with_brief(Flags& flags) {
  declare(flags);
  flags.toggle("--brief", is_brief_, kBriefHelp);
}

bool FormatFlag::is_brief(bool has_table) const {
  if (is_brief_ && (has_table || name_ == "csv" || name_ == "markdown"))
    throw Error("--brief is JSON of a fixed shape. Leave out --table and --format.");
  return is_brief_;
}

OutputFormat FormatFlag::value() const {
  const std::vector<std::string> names = format_names();
  return static_cast<OutputFormat>(std::ranges::find(names, name_) - names.begin());
}

void write_page(const Page& page, OutputFormat format) {
  if (format == OutputFormat::markdown) {
    write_markdown(page, std::cout);
  } else {
    write_text(page, describe_stdout(), std::cout);
  }
}

}  // namespace accelscope::cli
