// Usage: checkout CERTIFICATE_FILE KEY_FILE INVENTORY_PORT [PORT]
// A service as it would run in production. GET /quotes/ID takes a price from PostgreSQL, which libpq's environment
// variables name, and the stock from the inventory service. docs/production.md is its guide.

#include <atomic>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>
#include <string>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <fmt/format.h>

#include <bobbin/asio.hpp>
#include <bobbin/bobbin.hpp>
#include <bobbin/http.hpp>

#include "postgres.hpp"

namespace {

using namespace std::chrono_literals;
using bobbin::http::Request;
using bobbin::http::Response;
namespace beast = boost::beast;

const bobbin::ScopedValue<std::uint64_t> request_id;  // it follows the request into its forks

void log(std::string_view message) { fmt::print(stderr, "request {}: {}\n", request_id.get(), message); }

template <class Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

class Checkout {
 public:
  explicit Checkout(std::uint16_t inventory_port)
      : inventory_(
            {.name = "inventory", .max_size = 100, .max_idle = 30s},
            [=] { return bobbin::TcpStream::connect("127.0.0.1", inventory_port); },
            [](bobbin::TcpStream& idle) { return !idle.is_readable(); }) {}

  Response handle(const Request& request) {
    if (request.path() == "/metrics") return {.body = bobbin::metrics_text()};
    const auto product = request.path().starts_with("/quotes/") ? parse<int>(request.path().substr(8)) : std::nullopt;
    if (!product || *product < 0) return {.status = 404, .body = "expected /quotes/NUMBER\n"};
    if (request.method != "GET" && request.method != "HEAD")
      return {.status = 405, .headers = {{"Allow", "GET, HEAD"}}};

    return request_id.where(++last_id_, [&] {
      Response response = quote_or_fail(*product);
      log(fmt::format("product {}: {}", *product, response.status));
      response.headers.add("X-Request-Id", std::to_string(request_id.get()));
      return response;
    });
  }

 private:
  // The cause goes to the log, and only the status to the client.
  Response quote_or_fail(int product) {
    const auto fail = [](unsigned status, const std::exception& cause) {
      log(std::string_view(cause.what()).substr(0, std::string_view(cause.what()).find('\n')));
      return Response{.status = status};
    };
    try {
      return quote(product);
    } catch (const bobbin::Timeout& cause) {
      return fail(504, cause);
    } catch (const bobbin::Rejected& cause) {  // the breaker is open, or too many wait for the database
      return fail(503, cause);
    } catch (const std::runtime_error& cause) {
      return fail(502, cause);
    }
  }

  // Both calls run at once. If one fails or the deadline passes, the other is stopped and its connection closed.
  Response quote(int product) {
    bobbin::TaskScope scope({.name = "quote", .timeout = 1s});
    auto price = scope.fork([&] { return bobbin::retry([&] { return price_of(product); }, {.initial_delay = 20ms}); });
    auto stock = scope.fork([&] { return breaker_.call([&] { return stock_of(product); }); });
    scope.join();
    const std::optional<int> cents = price.get();
    if (!cents) return {.status = 404, .body = "there is no such product\n"};
    return {.body = fmt::format(R"({{"product":{},"cents":{},"in_stock":{}}})", product, *cents, stock.get()),
            .headers = {{"Content-Type", "application/json"}}};
  }

  std::optional<int> price_of(int product) {
    const auto database = database_.acquire();
    return parse<int>(database->run("select cents from prices where product = $1", {std::to_string(product).c_str()}));
  }

  int stock_of(int product) {
    auto connection = inventory_.acquire();
    bobbin::AsioStream stream(*connection);
    beast::http::request<beast::http::empty_body> request(beast::http::verb::get, fmt::format("/stock/{}", product),
                                                          11);
    request.set(beast::http::field::host, "inventory");
    beast::http::write(stream, request);

    beast::flat_buffer unread;
    beast::http::response<beast::http::string_body> reply;
    beast::http::read(stream, unread, reply);
    if (!reply.keep_alive()) connection.discard();
    const std::optional<int> stock = reply.result_int() == 200 ? parse<int>(reply.body()) : std::nullopt;
    if (!stock) throw std::runtime_error(fmt::format("the inventory replied {}, with no number", reply.result_int()));
    return *stock;
  }

  // A stop request ends the client's wait but does not reach PostgreSQL, so the server gets its own time limit.
  bobbin::ResourcePool<Postgres> database_{{.name = "database", .max_size = 8, .max_waiters = 300},
                                           [] { return Postgres("options='-c statement_timeout=1s'"); },
                                           [](Postgres& database) { return database.is_healthy(); }};
  bobbin::ResourcePool<bobbin::TcpStream> inventory_;
  bobbin::CircuitBreaker breaker_{{.name = "inventory", .open_for = 1s}};
  std::atomic<std::uint64_t> last_id_{0};
};

}  // namespace

int main(int argc, char** argv) try {
  const auto inventory_port = argc == 4 || argc == 5 ? parse<std::uint16_t>(argv[3]) : std::nullopt;
  const auto port = parse<std::uint16_t>(argc == 5 ? argv[4] : "0");
  if (!inventory_port || !port) throw std::invalid_argument("expected CERTIFICATE_FILE KEY_FILE INVENTORY_PORT [PORT]");
  bobbin::wait_for_signal_for({SIGTERM, SIGINT}, 0s);  // installs the handlers now

  Checkout checkout(*inventory_port);
  bobbin::http::Server server({.port = *port,
                               .tls = bobbin::TlsContext::server({.certificate_file = argv[1], .key_file = argv[2]}),
                               .max_requests = 400},
                              [&](const Request& request) { return checkout.handle(request); });
  fmt::print("ready {}\n", server.port());
  std::fflush(stdout);

  bobbin::wait_for_signal({SIGTERM, SIGINT});
  return server.shutdown_within(10s) ? 0 : 1;
} catch (const std::exception& problem) {
  fmt::print(stderr, "checkout: {}\n", problem.what());
  return 2;
}
