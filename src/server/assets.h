#pragma once

#include <span>
#include <string_view>

namespace accelscope::server {

struct Asset {
  std::string_view path;
  const char* type;
  std::string_view content;
};

// The page's files. ui/build.js writes the definition.
std::span<const Asset> assets();

}  // namespace accelscope::server
