#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace accelscope {

// Decimal text times 10^shift, rounded to the nearest integer, without passing through a double.
// Takes a sign, a fraction and an exponent. Empty if the text is anything else or the result overflows.
std::optional<int64_t> parse_scaled(std::string_view text, int shift);

inline std::optional<int64_t> parse_micros_as_ns(std::string_view text) { return parse_scaled(text, 3); }

std::optional<int64_t> parse_integer(std::string_view text);

// Empty for NaN and infinity too.
std::optional<double> parse_finite(std::string_view text);

}  // namespace accelscope
