#pragma once

#include <list>
#include <optional>
#include <thread>

#include "base/file.h"
#include "server/connection.h"

namespace accelscope::server {

// Serves HTTP for as long as it lives. Each connection has a thread, so that none can hold up another.
class Listener {
 public:
  static constexpr size_t kMostConnections = 128;

  struct Address {
    std::string host = "127.0.0.1";
    std::optional<int> port;  // 0 for any; with none, the usual one if it is free
  };

  // Throws Error if it cannot listen there.
  Listener(const Address& address, Guard guard, Handler handler);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const;
  bool is_on_loopback() const;
  std::string url() const;

 private:
  struct Client {
    explicit Client(int accepted) : socket(accepted) {}

    FileDescriptor socket;
    std::atomic<bool> is_trusted = false;
    std::atomic<bool> is_done = false;
    std::jthread thread;  // last, so that it ends before the socket closes
  };

  void accept_until(const std::stop_token& stop);
  bool make_room();

  Guard guard_;
  Handler handler_;
  FileDescriptor socket_;
  std::list<Client> clients_;  // oldest first
  std::jthread acceptor_;
};

}  // namespace accelscope::server
