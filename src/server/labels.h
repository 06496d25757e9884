#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "model/kind.h"

namespace accelscope::server {

// What fits on a slice or in a row: a kernel's short name, or the start of another.
std::string label_of(std::string_view name, Kind kind);

// The same, for names that outlive it. Shortening a kernel's name takes longer than drawing the kernel.
class LabelCache {
 public:
  std::string label_of(std::string_view name, Kind kind);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string_view, std::string> of_work_;
};

}  // namespace accelscope::server
