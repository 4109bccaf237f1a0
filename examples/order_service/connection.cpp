#include "connection.hpp"

#include <iostream>
#include <system_error>
#include <utility>

#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/timer/with_timeout.hpp>

namespace shop {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToHangUp = 1s;

bool await_request(HttpConnection& client, const Patience& patience) {
  try {
    return client.await_message(patience.between_requests);
  } catch (const bobbin::Cancelled&) {
    // The client knows nothing of the stop, so closing at once would lose a request that it is about to send.
    const bobbin::StopShield shield;
    return client.await_message(patience.after_a_stop);
  }
}

Response handle(const Handler& handler, const Request& request) {
  try {
    return handler(request);
  } catch (const std::exception& problem) {
    std::cerr << request.target + ": " + problem.what() + '\n';
    return {.status = 500, .body = "the service failed\n"};
  }
}

Response answer_request(HttpConnection& client, const Handler& handler, const Patience& patience) {
  const bobbin::StopShield shield;
  try {
    const Request request = bobbin::with_timeout(patience.for_a_message, [&] { return client.read_request(); });
    Response response = handle(handler, request);
    response.keep_alive = request.keep_alive;
    return response;
  } catch (const BadMessage& problem) {
    return {.status = problem.status, .body = std::string(problem.what()) + '\n', .keep_alive = false};
  } catch (const bobbin::Timeout&) {
    return {.status = 408, .body = "the request took too long to arrive\n", .keep_alive = false};
  }
}

}  // namespace

void serve_connection(bobbin::TcpStream stream, const Handler& handler, const Patience& patience) try {
  HttpConnection client(std::move(stream));
  while (await_request(client, patience)) {
    Response response = answer_request(client, handler, patience);
    if (bobbin::this_thread::stop_requested()) response.keep_alive = false;

    const bobbin::StopShield shield;
    bobbin::with_timeout(patience.for_a_message, [&] { client.write(response); });
    if (!response.keep_alive) {
      bobbin::with_timeout(kTimeToHangUp, [&] { client.hang_up(); });
      return;
    }
  }
} catch (const bobbin::Timeout&) {
  // The client takes no more, so there is nobody to tell.
} catch (const std::system_error&) {
  // The client has gone.
}

}  // namespace shop
