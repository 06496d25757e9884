#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "profile/model/strings.h"

namespace accelscope {

// A function of a partition's strings that is called once for each, and only if it is asked for.
template <class T>
class ByString {
 public:
  ByString(const Strings& strings, T (*function)(std::string_view))
      : strings_(strings), function_(function), known_(strings.size()) {}

  const T& operator[](StringId id) {
    std::optional<T>& known = known_[id];
    if (!known) known = function_(strings_[id]);
    return *known;
  }

 private:
  const Strings& strings_;
  T (*function_)(std::string_view);
  std::vector<std::optional<T>> known_;
};

// The same for values of one byte, which several threads may ask for at once.
template <class T>
class SharedByString {
 public:
  SharedByString(const Strings& strings, T (*function)(std::string_view))
      : strings_(strings), function_(function), known_(strings.size()) {}

  T operator[](StringId id) const {
    static_assert(sizeof(T) == 1);
    uint16_t known = known_[id].load(std::memory_order_relaxed);
    if (known == 0) [[unlikely]] {
      known = static_cast<uint16_t>(static_cast<unsigned>(function_(strings_[id])) + 1);
      known_[id].store(known, std::memory_order_relaxed);
    }
    return static_cast<T>(known - 1);
  }

 private:
  const Strings& strings_;
  T (*function_)(std::string_view);
  mutable std::vector<std::atomic<uint16_t>> known_;  // the value plus 1
};

}  // namespace accelscope
