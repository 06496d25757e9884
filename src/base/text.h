#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace accelscope {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Orders "rank2" before "rank10".
bool natural_less(std::string_view a, std::string_view b);

// Bytes in the UTF-8 character that starts the text, or 0 if there is no valid one.
size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);
// Replaces each invalid byte with U+FFFD.
std::string to_valid_utf8(std::string_view text);
void append_utf8(std::string& out, char32_t code_point);

// One word that a POSIX shell reads back unchanged, for commands that messages suggest.
std::string shell_word(std::string_view text);

// "[1, 3, 224, 224]": the one way that shapes are written.
std::string format_shape(std::span<const int64_t> dimensions);

}  // namespace accelscope
