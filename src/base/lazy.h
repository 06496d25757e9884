#pragma once

#include <mutex>
#include <optional>

namespace accelscope {

// A value that the first thread to want it makes, while the others wait. If that throws, the next tries
// again.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace accelscope
