#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <bobbin/net/tcp_stream.hpp>
#include <bobbin/resilience/resource_pool.hpp>

#include "routing.hpp"

namespace shop {

/// Asks the inventory service, over connections that it keeps for the next call. Thread-safe.
class InventoryClient {
 public:
  /// Calls beyond `max_connections` wait their turn.
  InventoryClient(std::uint16_t port, std::size_t max_connections);

  /// The number that `table` holds for `id`. Blocks for as long as that takes. Throws std::runtime_error, or Cancelled
  /// on a stop request. An abandoned call closes its connection, so its answer cannot reach another caller.
  [[nodiscard]] std::uint64_t look_up(std::string_view table, Id id);

 private:
  struct Connection {
    bobbin::TcpStream stream;
    bool was_used = false;
  };

  [[nodiscard]] Response ask(const std::string& target);

  bobbin::ResourcePool<Connection> connections_;
};

}  // namespace shop
