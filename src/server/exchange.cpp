#include "server/exchange.h"

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/error.h"

namespace accelscope::server {

std::string Request::text(const char* name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

int64_t Request::integer(const char* name, int64_t lowest, int64_t highest) const {
  const std::optional<int64_t> number = parse_integer(text(name));
  if (!number || *number < lowest || *number > highest) {
    throw Error(fmt::format("'{}' must be a whole number from {} to {}.", name, lowest, highest));
  }
  return *number;
}

}  // namespace accelscope::server
