#include "inventory_client.hpp"

#include <chrono>
#include <utility>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/format.h>

#include <bobbin/asio.hpp>

namespace shop {
namespace {

namespace http = boost::beast::http;

constexpr std::chrono::seconds kLongestIdle{30};  // less than the inventory's idle_timeout
constexpr std::size_t kLargestReply = 16'384;

http::response<http::string_body> exchange(bobbin::TcpStream& connection, const std::string& target) {
  bobbin::AsioStream stream(connection);
  http::request<http::empty_body> request(http::verb::get, target, 11);
  request.set(http::field::host, "localhost");
  http::write(stream, request);

  boost::beast::flat_buffer unread(kLargestReply);
  http::response_parser<http::string_body> reply;
  reply.body_limit(kLargestReply);
  boost::beast::error_code error;
  http::read(stream, unread, reply, error);
  if (error) throw std::runtime_error(error.message());
  return reply.release();
}

}  // namespace

InventoryClient::InventoryClient(std::uint16_t port, std::size_t max_connections)
    : connections_(
          {.name = "inventory", .max_size = max_connections, .max_idle = kLongestIdle},
          [port] { return Connection{bobbin::TcpStream::connect("127.0.0.1", port)}; },
          [](Connection& idle) { return !idle.stream.is_readable(); }) {}

std::uint64_t InventoryClient::look_up(std::string_view table, Id id) {
  const Response response = ask(fmt::format("/{}/{}", table, id));
  if (response.status != 200) throw std::runtime_error(fmt::format("it replied {}", response.status));
  const std::optional<std::uint64_t> number = parse_number(response.body);
  if (!number) throw std::runtime_error("its answer is no number");
  return *number;
}

Response InventoryClient::ask(const std::string& target) {
  for (bool is_first_try = true;; is_first_try = false) {
    bool may_be_stale = false;
    try {
      auto connection = connections_.acquire();
      may_be_stale = std::exchange(connection->was_used, true);
      auto reply = exchange(connection->stream, target);
      if (!reply.keep_alive()) connection.discard();
      return {.status = reply.result_int(), .body = std::move(reply.body())};
    } catch (const std::runtime_error&) {
      // The other end may have closed an idle connection just as the request left. A GET is safe to repeat.
      if (!may_be_stale || !is_first_try) throw;
    }
  }
}

}  // namespace shop
