// An HTTP service that spends most of each request waiting for another. docs/order-service.md is its guide.

#include <chrono>
#include <stdexcept>

#include "command_line.hpp"
#include "routes.hpp"
#include "server.hpp"

int main(int argc, char** argv) {
  std::uint64_t port = 0;
  std::uint64_t inventory_port = 0;
  std::uint64_t patience_ms = shop::Patience().for_a_message.count();
  std::uint64_t idle_ms = shop::Patience().between_requests.count();
  const std::vector<shop::Flag> flags{
      {"--port", &port, 65535, "where to listen on loopback; 0 picks a free port"},
      {"--inventory-port", &inventory_port, 65535, "where inventory_service listens; required"},
      {"--patience-ms", &patience_ms, 3'600'000, "how long a client may take to send a request or take a reply"},
      {"--idle-ms", &idle_ms, 3'600'000, "how long a client may be silent between requests"},
  };

  return shop::run_program({argv, argv + argc}, flags, [&] {
    if (inventory_port == 0) throw std::invalid_argument("--inventory-port is required");
    shop::InventoryClient inventory(static_cast<std::uint16_t>(inventory_port));
    const shop::Handler handler = shop::order_routes(inventory);
    shop::serve_until_signalled(static_cast<std::uint16_t>(port), handler,
                                {.between_requests = std::chrono::milliseconds(idle_ms),
                                 .for_a_message = std::chrono::milliseconds(patience_ms)});
  });
}
