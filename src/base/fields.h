#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace accelscope {
namespace fields_detail {

struct Anything {
  template <class T>
  operator T() const;
};

template <class T, class... Known>
constexpr size_t count() {
  if constexpr (requires { T{Known{}..., Anything{}}; }) {
    return count<T, Known..., Anything>();
  } else {
    return sizeof...(Known);
  }
}

}  // namespace fields_detail

// References to all the fields of a struct, so that code which stores it cannot forget a new one.
// A class with private fields offers them through a member, fields().
template <class T>
auto fields_of(T& value) {
#define ACCELSCOPE_FIELDS(size, ...)                        \
  else if constexpr (fields_detail::count<T>() == (size)) { \
    auto& [__VA_ARGS__] = value;                            \
    return std::tie(__VA_ARGS__);                           \
  }
  // clang-format off
  if constexpr (!std::is_aggregate_v<T>) { return value.fields(); }
  ACCELSCOPE_FIELDS(1, a)
  ACCELSCOPE_FIELDS(2, a, b)
  ACCELSCOPE_FIELDS(3, a, b, c)
  ACCELSCOPE_FIELDS(4, a, b, c, d)
  ACCELSCOPE_FIELDS(5, a, b, c, d, e)
  ACCELSCOPE_FIELDS(6, a, b, c, d, e, f)
  ACCELSCOPE_FIELDS(7, a, b, c, d, e, f, g)
  ACCELSCOPE_FIELDS(8, a, b, c, d, e, f, g, h)
  ACCELSCOPE_FIELDS(9, a, b, c, d, e, f, g, h, i)
  ACCELSCOPE_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  ACCELSCOPE_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  ACCELSCOPE_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  ACCELSCOPE_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  ACCELSCOPE_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  ACCELSCOPE_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  ACCELSCOPE_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  // clang-format on
#undef ACCELSCOPE_FIELDS
}

}  // namespace accelscope
