#pragma once

#include <span>

#include "cli/command.h"
#include "load/load.h"
#include "output/page.h"
#include "output/rows.h"

namespace accelscope::cli {

// The flags of every command that opens profiles.
class InputFlags {
 public:
  void declare(Flags& flags, const char* name = "PATH",
               const char* help = "Profiles, or folders that hold them");

  // These throw Error.
  std::vector<fs::path> paths() const;
  LoadOptions options(Progress* progress) const;

 private:
  std::vector<std::string> paths_;
  std::optional<std::string> ranks_;
  std::vector<std::string> communication_;
  std::optional<std::string> step_name_;
  bool fix_device_clock_ = false;
  bool no_cache_ = false;
  std::optional<int> threads_;
};

class FormatFlag {
 public:
  void declare(Flags& flags);
  OutputFormat value() const;

 private:
  std::string name_ = "text";
};

// Throws Error, naming the flag.
std::optional<NumberSet> parse_numbers(const char* flag, const std::optional<std::string>& text);

// To stdout, as text or Markdown.
void write_page(const Page& page, OutputFormat format);

// For output that has no place for them.
void warn_about(std::span<const Problem> problems);

}  // namespace accelscope::cli
