#include "inventory_client.hpp"

#include <chrono>
#include <mutex>
#include <utility>

#include <fmt/format.h>

namespace shop {
namespace {

constexpr std::chrono::seconds kLongestIdle{30};

}  // namespace

std::uint64_t InventoryClient::look_up(std::string_view table, Id id) {
  const Response response = ask({.target = fmt::format("/{}/{}", table, id)});
  if (response.status != 200) throw std::runtime_error(fmt::format("it replied {}", response.status));
  const std::optional<std::uint64_t> number = parse_number(response.body);
  if (!number) throw std::runtime_error("its answer is no number");
  return *number;
}

Response InventoryClient::ask(const Request& request) {
  if (std::optional<HttpConnection> used = take_idle()) {
    try {
      return exchange(std::move(*used), request);
    } catch (const std::runtime_error&) {
      // The other end may have closed it while it lay idle. A GET is safe to repeat.
    }
  }
  return exchange(HttpConnection(bobbin::TcpStream::connect("127.0.0.1", port_)), request);
}

Response InventoryClient::exchange(HttpConnection connection, const Request& request) {
  connection.write(request);
  Response response = connection.read_response();
  if (response.keep_alive) keep(std::move(connection));
  return response;
}

std::optional<HttpConnection> InventoryClient::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::nullopt;
  HttpConnection connection = std::move(idle_.back().connection);
  idle_.pop_back();
  return connection;
}

// Each call also closes one connection that a past peak has left behind.
void InventoryClient::keep(HttpConnection connection) {
  const bobbin::Deadline now = bobbin::now();
  const std::scoped_lock lock(mutex_);
  idle_.push_back({.connection = std::move(connection), .expiry = now + kLongestIdle});
  if (idle_.front().expiry < now) idle_.pop_front();
}

}  // namespace shop
