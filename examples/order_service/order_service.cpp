// An HTTP service that spends most of each request waiting for another. docs/order-service.md is its guide.

#include <chrono>
#include <stdexcept>

#include <bobbin/pool/thread_pool.hpp>

#include "command_line.hpp"
#include "routes.hpp"
#include "server.hpp"

namespace {

using bobbin::http::ServerOptions;

// Longer than an order may take, so that a new client is refused only while silent clients hold every slot.
constexpr std::chrono::seconds kConnectionWait{10};

// A worker owns a request, not a connection. Otherwise the first clients would keep the workers, and the rest starve.
void serve_on_pool(const ServerOptions& options, const shop::Handler& handler, std::size_t workers) {
  bobbin::ThreadPool pool({.name = "requests", .core_size = workers});
  shop::serve_until_signalled(options, [&](const shop::Request& request) {
    if (request.target == "/metrics") return handler(request);  // they matter most when the pool is full
    return pool.submit([&] { return handler(request); }).get();
  });
}

}  // namespace

int main(int argc, char** argv) {
  using std::chrono::milliseconds;
  std::uint64_t port = 0;
  std::uint64_t inventory_port = 0;
  std::uint64_t workers = 0;
  std::uint64_t max_clients = shop::descriptors_for_connections() / 2;  // the other half is for the inventory
  std::uint64_t client_ms = 5000;
  std::uint64_t idle_ms = 60'000;
  std::uint64_t drain_ms = 1000;
  std::uint64_t report_ms = 2000;
  const std::vector<shop::Flag> flags{
      {"--port", &port, 65535, "where to listen on loopback; 0 picks a free port"},
      {"--inventory-port", &inventory_port, 65535, "where inventory_service listens; required"},
      {"--workers", &workers, 10'000, "handle requests on a pool of this size; 0 means on virtual threads"},
      {"--max-clients", &max_clients, INT32_MAX, "how many clients may be connected; more take turns with them"},
      {"--client-ms", &client_ms, 3'600'000, "how long a client may take to send a request or take a reply"},
      {"--idle-ms", &idle_ms, 3'600'000, "how long a client may be silent between requests"},
      {"--drain-ms", &drain_ms, 3'600'000, "how long an idle client has for a last request after SIGTERM"},
      {"--report-ms", &report_ms, 3'600'000, "how long a report may take before its fallback is sent"},
  };
  return shop::run_program({argv, argv + argc}, flags, [&] {
    if (inventory_port == 0) throw std::invalid_argument("--inventory-port is required");
    if (max_clients == 0) throw std::invalid_argument("--max-clients must be at least 1");
    // A report makes two calls at once, so the clients alone would not bound the descriptors.
    shop::InventoryClient inventory(static_cast<std::uint16_t>(inventory_port), max_clients);
    shop::Reports reports(inventory, milliseconds(report_ms));
    const shop::Handler handler = shop::order_routes(inventory, reports);
    const ServerOptions options{.port = static_cast<std::uint16_t>(port),
                                .max_connections = max_clients,
                                .connection_wait = kConnectionWait,
                                .max_header_size = 8192,
                                .max_body_size = 16'384,
                                .read_timeout = milliseconds(client_ms),
                                .write_timeout = milliseconds(client_ms),
                                .idle_timeout = milliseconds(idle_ms),
                                .drain_grace = milliseconds(drain_ms),
                                .name = "connections"};
    workers == 0 ? shop::serve_until_signalled(options, handler) : serve_on_pool(options, handler, workers);
  });
}
