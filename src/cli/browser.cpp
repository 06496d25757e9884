#include "cli/browser.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "base/process.h"
#include "base/text.h"

namespace accelscope::cli {
namespace {

// In a session of its own, so that our Ctrl-C does not close the browser.
bool start_detached(std::string program, std::string argument) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
  }
  const std::array<char*, 3> arguments{program.data(), argument.data(), nullptr};
  const int status = posix_spawnp(nullptr, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  return status == 0;
}

}  // namespace

bool Browser::open(const std::string& url) {
  const std::string_view chosen = environment("BROWSER");
  if (chosen.empty() && environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty())
    return false;
  try {
    folder_.emplace();
  } catch (const std::runtime_error&) {
    return false;
  }
  const fs::path page = folder_->path() / "accelscope.html";
  std::ofstream(page) << fmt::format(
      R"(<!doctype html><meta http-equiv="refresh" content="0; url={0}"><a href="{0}">Open accelscope</a>)",
      url);
  return (!chosen.empty() && start_detached(std::string(split(chosen, ':')[0]), page)) ||
         start_detached("xdg-open", page);
}

}  // namespace accelscope::cli
