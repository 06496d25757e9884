#include "server/listener.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "base/log.h"
#include "base/text.h"

namespace accelscope::server {
namespace {

constexpr int kUsualPort = 8470;

void switch_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

FileDescriptor listen_at(const Listener::Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  const int port = address.port.value_or(kUsualPort);
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(address.host.c_str(), std::to_string(port).c_str(), &hints, &found);
      status != 0) {
    throw Error(fmt::format("cannot listen on '{}': {}. Give --host an address of this machine.",
                            address.host, gai_strerror(status)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  FileDescriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  switch_on(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket.get(), found->ai_addr, found->ai_addrlen) == 0 && listen(socket.get(), SOMAXCONN) == 0)
    return socket;
  if (errno == EADDRINUSE && !address.port) return listen_at({address.host, 0});
  const char* way_out = errno == EADDRNOTAVAIL ? "Give --host an address of this machine."
                                               : "Choose another with --port, or let --port 0 choose.";
  throw Error(fmt::format("cannot listen on port {} of {}: {}. {}", port, address.host, last_system_error(),
                          way_out));
}

// In numbers.
std::pair<std::string, std::string> host_and_port_of(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), port.data()};
}

}  // namespace

Listener::Listener(const Address& address, Guard guard, Handler handler)
    : guard_(std::move(guard)),
      handler_(std::move(handler)),
      socket_(listen_at(address)),
      acceptor_([this](const std::stop_token& stop) { accept_until(stop); }) {}

Listener::~Listener() {
  acceptor_.request_stop();
  shutdown(socket_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const Client& client : clients_) shutdown(client.socket.get(), SHUT_RDWR);
}

int Listener::port() const { return std::stoi(host_and_port_of(socket_.get()).second); }

bool Listener::is_on_loopback() const {
  const std::string host = host_and_port_of(socket_.get()).first;
  return host.starts_with("127.") || host == "::1";
}

std::string Listener::url() const {
  auto [host, port] = host_and_port_of(socket_.get());
  if (is_one_of(host, {"0.0.0.0", "::"})) host = "127.0.0.1";
  return fmt::format("http://{}:{}{}", contains(host, ":") ? "[" + host + "]" : host, port, guard_.prefix());
}

// Someone without the token must not be able to fill every place, so theirs are taken back first.
bool Listener::make_room() {
  clients_.remove_if([](const Client& client) { return client.is_done.load(); });
  if (clients_.size() < kMostConnections) return true;
  const auto stranger =
      std::ranges::find_if(clients_, [](const Client& client) { return !client.is_trusted; });
  if (stranger == clients_.end()) return false;
  shutdown(stranger->socket.get(), SHUT_RDWR);
  clients_.erase(stranger);
  return true;
}

void Listener::accept_until(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const int accepted = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    const bool has_room = make_room();
    if (accepted < 0) {
      if (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    Client& client = clients_.emplace_back(accepted);
    switch_on(accepted, IPPROTO_TCP, TCP_NODELAY);
    const auto serve = [this, &client] {
      try {
        serve_connection(client.socket.get(), guard_, handler_, client.is_trusted);
      } catch (const std::exception& error) {
        log::info("dropped a connection: {}", error.what());
      }
      shutdown(client.socket.get(), SHUT_RDWR);
      client.is_done = true;
    };
    try {
      if (has_room) client.thread = std::jthread(serve);
    } catch (const std::system_error& error) {
      log::warning("no thread for a connection: {}", error.what());
    }
    if (!client.thread.joinable()) clients_.pop_back();
  }
}

}  // namespace accelscope::server
