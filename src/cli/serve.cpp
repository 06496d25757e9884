#include "cli/serve.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/browser.h"
#include "cli/terminal.h"
#include "server/listener.h"

namespace accelscope::cli {
namespace {

using namespace std::chrono_literals;

// Made before any thread, so that the signals that end the viewer come here and it can tidy up.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction now{};
      sigaction(number, nullptr, &now);
      if (number != SIGHUP || now.sa_handler != SIG_IGN) sigaddset(&signals_, number);  // nohup ignores it
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  bool arrive_within(std::chrono::milliseconds wait) const {
    const timespec limit{wait / 1s, std::chrono::nanoseconds(wait % 1s).count()};
    return sigtimedwait(&signals_, nullptr, &limit) > 0;
  }

 private:
  sigset_t signals_{};
};

server::Guard guard_for(const ServerFlags& flags) {
  std::vector<std::string> names = flags.allowed_hosts;
  if (flags.host) names.insert(names.end(), {*flags.host, machine_name()});
  return server::Guard(names);
}

void stop_at_end_of_input() {
  std::thread([] {
    for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) continue;
    kill(getpid(), SIGTERM);
  }).detach();
}

void announce(const server::Listener& listener, bool was_opened) {
  if (!listener.is_on_loopback()) {
    log::warning("other machines can reach this port, and its traffic is not encrypted. `ssh -L` is safer.");
  } else if (!was_opened && !environment("SSH_CONNECTION").empty()) {
    std::cerr << fmt::format(
        "To open it on your own machine, first run there: ssh -N -L {0}:localhost:{0} {1}\n", listener.port(),
        shell_word(machine_name()));
  }
  std::cerr << (was_opened ? "Opening it in your browser." : "Open that address in a browser.")
            << " Ctrl-C stops the viewer.\n";
}

}  // namespace

void ServerFlags::declare(Flags& flags) {
  flags.number("--port", port, 0, 65535, "The port; 0 picks a free one (default: 8470 if it is free)");
  flags.toggle("--no-open", no_open, "Print the address and open no browser");
  flags.text("--host", "ADDRESS", host, "Listen there and not on loopback; other machines may reach it");
  flags.repeated("--allow-host", "NAME", allowed_hosts,
                 "Also answer under this host name, as a proxy may need");
  flags.toggle("--until-eof", ends_with_input,
               "Stop when standard input ends, as it does when a parent dies");
}

std::string title_of(const fs::path& path) {
  return (fs::absolute(path) / "").lexically_normal().parent_path().filename().string();
}

Exit serve(const std::string& title, const ServerFlags& flags,
           const std::function<void(server::Viewer&, Progress&)>& load) {
  const StopSignals stop;
  if (flags.ends_with_input) stop_at_end_of_input();
  Progress progress;
  server::Viewer viewer(title, progress);
  const server::Listener listener({flags.host.value_or("127.0.0.1"), flags.port}, guard_for(flags),
                                  [&](const server::Request& request) { return viewer.answer(request); });
  std::future<void> loading = std::async(std::launch::async, [&] { load(viewer, progress); });

  // Most wrong inputs fail at once, and should not open a browser.
  if (loading.wait_for(100ms) == std::future_status::ready) loading.get();
  std::cout << listener.url() << '\n' << std::flush;
  Browser browser;
  announce(listener, !flags.no_open && browser.open(listener.url()));

  try {
    const ProgressBar bar(progress);
    while (loading.valid() && loading.wait_for(50ms) != std::future_status::ready) {
      if (stop.arrive_within(0ms)) progress.cancel();
    }
    if (loading.valid()) loading.get();
    progress.advance(0);  // A load can end without noticing that it was cancelled.
  } catch (const Cancelled&) {
    return kDone;
  } catch (const std::exception& error) {
    viewer.fail(error.what());
    stop.arrive_within(1s);  // for the page to hear of it
    throw;
  }
  while (!stop.arrive_within(1h)) continue;
  return kDone;
}

}  // namespace accelscope::cli
