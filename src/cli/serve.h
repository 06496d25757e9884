#pragma once

#include "cli/command.h"
#include "server/viewer.h"

namespace accelscope::cli {

struct ServerFlags {
  std::optional<int> port;
  std::optional<std::string> host;
  std::vector<std::string> allowed_hosts;
  bool no_open = false;
  bool ends_with_input = false;

  void declare(Flags& flags);
};

std::string title_of(const fs::path& path);

// Runs the viewer until a signal ends it. `load` runs on a thread of its own, and gives the viewer its
// profile.
Exit serve(const std::string& title, const ServerFlags& flags,
           const std::function<void(server::Viewer&, Progress&)>& load);

}  // namespace accelscope::cli
