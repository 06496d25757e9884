#pragma once

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <string>

// What surrounds this process. It is all inline, for the code that runs inside a user's job.
namespace accelscope {

// Empty if the variable is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

inline std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// In nanoseconds.
inline int64_t unix_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace accelscope
