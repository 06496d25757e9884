#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace accelscope::server {

// A request that the guard has let through.
struct Request {
  std::string path;  // after the token
  std::multimap<std::string, std::string> parameters;
  std::string body;
  std::function<bool()> is_abandoned;  // by the client, or because the server is stopping

  // Empty if it is missing.
  std::string text(const char* name) const;

  // Throws Error if it is missing or out of range. The default range is what a page can hold exactly.
  static constexpr int64_t kLargest = int64_t{1} << 53;
  int64_t integer(const char* name, int64_t lowest = -kLargest, int64_t highest = kLargest) const;
};

// JSON is sent as bytes too: the page knows what it asked for, and a browser will never render it.
struct Response {
  std::string body;
  const char* type = "application/octet-stream";
  int status = 200;
};

inline Response refuse(int status, std::string message) {
  return {std::move(message), "text/plain; charset=utf-8", status};
}

}  // namespace accelscope::server
