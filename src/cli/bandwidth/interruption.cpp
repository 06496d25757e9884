#include <csignal>

#include "cli/bandwidth/measuring.h"

namespace accelscope::cli {
namespace {

constinit Progress measuring_progress;
constinit std::atomic<int> received_signal = 0;

void handle_with(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

Interruption::Interruption() {
  handle_with([](int number) {
    received_signal = number;
    measuring_progress.cancel();
  });
}

Interruption::~Interruption() { handle_with(SIG_DFL); }

Progress& Interruption::progress() { return measuring_progress; }

int Interruption::exit_status() { return received_signal == 0 ? 0 : 128 + received_signal; }

}  // namespace accelscope::cli
