#pragma once

#include <span>

#include "api/options.h"
#include "cli/command.h"
#include "profile/load/load.h"
#include "render/page.h"
#include "render/rows.h"

namespace accelscope::cli {

// The flags of every command that opens profiles.
class InputFlags {
 public:
  void declare(Flags& flags, const char* name = "PATH",
               const char* help = "Profiles, or folders that hold them");
  void declare_given(Flags& flags);
  // Without --rank and --no-cache.
  void declare_for_all_ranks(Flags& flags, const char* name = "PATH",
                             const char* help = "Profiles, or folders that hold them");

  // These throw Error.
  std::vector<fs::path> paths() const;
  LoadOptions options(Progress* progress) const { return options_.for_loading(progress); }
  // For a command that is suggested to the user.
  std::string words() const { return shell_paths(paths_) + options_.as_flags(); }
  const std::vector<std::string>& given_paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
  UserOptions options_;
};

constexpr const char* kBriefHelp = "The verdict, its evidence and what to run next, as JSON under 8 KB";

class FormatFlag {
 public:
  void declare(Flags& flags);
  // Also --brief.
  void declare_with_brief(Flags& flags);
  OutputFormat value() const;
  // Throws Error if other flags contradict it.
  bool is_brief(bool has_table = false) const;

 private:
  std::string name_ = "text";
  bool is_brief_ = false;
};

// To stdout, as text or Markdown.
void write_page(const Page& page, OutputFormat format);

}  // namespace accelscope::cli
