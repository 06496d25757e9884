#pragma once

#include <atomic>
#include <functional>

#include "server/exchange.h"
#include "server/guard.h"

namespace accelscope::server {

constexpr size_t kMostHeadBytes = 64 << 10;
constexpr size_t kMostBodyBytes = 1 << 20;

// An Error that it throws goes to the page as status 400.
using Handler = std::function<Response(const Request&)>;

// Answers the requests on a socket until it closes, falls silent or is refused.
// Sets `is_trusted` once a request has passed the guard.
void serve_connection(int socket, const Guard& guard, const Handler& handler, std::atomic<bool>& is_trusted);

}  // namespace accelscope::server
