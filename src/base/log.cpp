#include "base/log.h"

#include <utility>

namespace accelscope::log {
namespace {

Level lowest_level = Level::error;
Sink installed_sink;

}  // namespace

void set_sink(Level lowest, Sink sink) {
  lowest_level = lowest;
  installed_sink = std::move(sink);
}

bool enabled(Level level) { return installed_sink && level >= lowest_level; }

void write(Level level, const std::source_location& where, std::string_view message) {
  if (enabled(level)) installed_sink(level, where, message);
}

Stage::Stage(std::string name, std::source_location where)
    : name_(std::move(name)), where_(where), start_(std::chrono::steady_clock::now()) {}

Stage::~Stage() {
  if (!enabled(Level::debug)) return;
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start_;
  write(Level::debug, where_, fmt::format("{} took {:.3f} ms", name_, taken.count()));
}

}  // namespace accelscope::log
