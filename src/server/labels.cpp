#include "server/labels.h"

#include "analysis/short_name.h"

namespace accelscope::server {

std::string label_of(std::string_view name, Kind kind) {
  constexpr size_t kLongestLabel = 200;
  std::string label = is_work(kind) ? short_name(name) : std::string(name.substr(0, kLongestLabel + 1));
  if (label.size() <= kLongestLabel) return label;
  size_t end = kLongestLabel;
  while (end > 0 && (static_cast<uint8_t>(label[end]) & 0xc0U) == 0x80) --end;
  return label.substr(0, end) + "…";
}

std::string LabelCache::label_of(std::string_view name, Kind kind) {
  if (!is_work(kind)) return server::label_of(name, kind);
  constexpr size_t kMostLabels = 100'000;
  const std::scoped_lock lock(mutex_);
  if (of_work_.size() == kMostLabels) of_work_.clear();
  const auto [entry, is_new] = of_work_.try_emplace(name);
  if (is_new) entry->second = server::label_of(name, kind);
  return entry->second;
}

}  // namespace accelscope::server
