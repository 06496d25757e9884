#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace accelscope {

// A JSON value that knows its line.
struct LocatedJson {
  enum class Type : uint8_t { other, text, array, object };

  Type type = Type::other;
  int line = 1;
  std::string key;  // in its object
  std::string text;
  std::vector<LocatedJson> children;

  bool is(Type wanted) const { return type == wanted; }
  // The last of that name, or null.
  const LocatedJson* find(std::string_view name) const;
};

struct JsonFault {
  int line;
  std::string message;
};

// Strict, as the vendor's parsers are: a byte-order mark is allowed, and comments and trailing commas are
// not.
std::optional<JsonFault> parse_located(std::string_view text, LocatedJson& root);

}  // namespace accelscope
