#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>

#include "base/decimal.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"

namespace accelscope::cli {
namespace {

bool takes_escapes(int fd) { return isatty(fd) != 0 && environment("TERM") != "dumb"; }

void paint_until_stopped(const std::stop_token& stop, const Progress& progress) {
  using namespace std::chrono_literals;
  constexpr uint64_t kWidth = 24;
  constexpr const char* kEraseLine = "\r\x1b[K";
  std::mutex mutex;
  std::condition_variable_any never_notified;
  std::unique_lock lock(mutex);
  bool painted = false;
  while (
      !never_notified.wait_for(lock, stop, painted ? 100ms : 400ms, [&] { return stop.stop_requested(); })) {
    const uint64_t total = std::max<uint64_t>(progress.total(), 1);
    const uint64_t done = std::min(progress.done(), total);
    std::string bar;
    for (uint64_t cell = 0; cell < kWidth; ++cell) bar += cell < done * kWidth / total ? "█" : "·";
    std::cerr << fmt::format("{}Reading {} {:3}% of {}", kEraseLine, bar, done * 100 / total,
                             format_bytes(static_cast<double>(progress.total())));
    painted = true;
  }
  if (painted) std::cerr << kEraseLine;
}

}  // namespace

bool takes_colour(int fd) { return takes_escapes(fd) && environment("NO_COLOR").empty(); }

Terminal describe_stdout() {
  constexpr int64_t kNarrowest = 60;
  constexpr int64_t kWidest = 140;
  Terminal terminal{.colour = takes_colour(STDOUT_FILENO)};
  std::optional<int64_t> columns = parse_integer(environment("COLUMNS"));
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) columns = size.ws_col;
  if (columns) terminal.width = static_cast<size_t>(std::clamp(*columns, kNarrowest, kWidest));
  return terminal;
}

ProgressBar::ProgressBar(const Progress& progress) {
  if (takes_escapes(STDERR_FILENO) && !log::enabled(log::Level::info)) {
    painter_ = std::jthread(paint_until_stopped, std::cref(progress));
  }
}

}  // namespace accelscope::cli
