#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>

namespace accelscope::log {

enum class Level : uint8_t { debug, info, warning, error };

using Sink = std::function<void(Level, const std::source_location&, std::string_view message)>;

// The core never prints: lines go to the sink that the program installs before it starts any work.
void set_sink(Level lowest, Sink sink);
bool enabled(Level level);
void write(Level level, const std::source_location& where, std::string_view message);

// A format string that remembers where it was written.
struct Site {
  Site(const char* text, std::source_location where = std::source_location::current())
      : text(text), where(where) {}
  const char* text;
  std::source_location where;
};

template <Level level>
struct Line {
  template <class... Args>
  void operator()(Site site, const Args&... args) const {
    if (enabled(level)) write(level, site.where, fmt::vformat(site.text, fmt::make_format_args(args...)));
  }
};

inline constexpr Line<Level::debug> debug;
inline constexpr Line<Level::info> info;
inline constexpr Line<Level::warning> warning;
inline constexpr Line<Level::error> error;

// Logs its own lifetime at debug level.
class Stage {
 public:
  explicit Stage(std::string name, std::source_location where = std::source_location::current());
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

 private:
  std::string name_;
  std::source_location where_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace accelscope::log
