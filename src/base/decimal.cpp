#include "base/decimal.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace accelscope {
namespace {

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take_minus(std::string_view& text) {
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(1);
  return minus;
}

}  // namespace

std::optional<int64_t> parse_scaled(std::string_view text, int shift) {
  const bool negative = take_minus(text);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;

  int64_t exponent = 0;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool down = take_minus(text);
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    for (const char digit : digits) exponent = std::min<int64_t>((exponent * 10) + (digit - '0'), 1000);
    if (down) exponent = -exponent;
  }
  if (!text.empty()) return std::nullopt;

  const auto digit_at = [&](int64_t index) {
    const auto at = static_cast<size_t>(index);
    if (at < whole.size()) return whole[at] - '0';
    return at - whole.size() < fraction.size() ? fraction[at - whole.size()] - '0' : 0;
  };
  const int64_t kept = static_cast<int64_t>(whole.size()) + exponent + shift;
  int64_t value = 0;
  for (int64_t index = 0; index < kept; ++index) {
    if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit_at(index), &value)) {
      return std::nullopt;
    }
  }
  if (kept >= 0 && digit_at(kept) >= 5 && __builtin_add_overflow(value, 1, &value)) return std::nullopt;
  return negative ? -value : value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> parse_finite(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace accelscope
