#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include <bobbin/sync/mutex.hpp>

#include "http.hpp"
#include "routing.hpp"

namespace shop {

/// Asks the inventory service, over connections that it keeps for the next call. Thread-safe.
class InventoryClient {
 public:
  explicit InventoryClient(std::uint16_t port) : port_(port) {}

  /// The number that `table` holds for `id`. Blocks for as long as that takes. Throws std::runtime_error, or Cancelled
  /// on a stop request. An abandoned call closes its connection, so its answer cannot reach another caller.
  [[nodiscard]] std::uint64_t look_up(std::string_view table, Id id);

 private:
  struct Idle {
    HttpConnection connection;
    bobbin::Deadline expiry;
  };

  [[nodiscard]] Response ask(const Request& request);
  [[nodiscard]] Response exchange(HttpConnection connection, const Request& request);
  [[nodiscard]] std::optional<HttpConnection> take_idle();
  void keep(HttpConnection connection);

  std::uint16_t port_;
  bobbin::Mutex mutex_;
  std::deque<Idle> idle_;  // guarded by mutex_; the most recently used is last
};

}  // namespace shop
