#include <array>
#include <chrono>
#include <iostream>
#include <system_error>

#include <bobbin/bobbin.hpp>
#include <bobbin/http.hpp>

#include "harness/fixed_reply.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

void answer_client(bobbin::TcpStream& client, std::chrono::milliseconds delay) try {
  client.set_no_delay(true);
  std::array<char, 1024> buffer{};
  RequestCounter requests;
  while (const std::size_t size = client.read(buffer)) {
    for (int left = requests.count({buffer.data(), size}); left > 0; --left) {
      if (delay.count() > 0) bobbin::this_thread::sleep_for(delay);
      client.write_all(kReply);
    }
  }
} catch (const std::system_error&) {
  // wrk ends a run by resetting its connections. A failure before that shows in its count of errors.
}

template <int delay_ms>
void serve() {
  auto listener = bobbin::TcpListener::bind("127.0.0.1", 0);
  std::cout << "ready " << listener.port() << '\n' << std::flush;
  bobbin::start_virtual_thread([&] {
    for (;;) {
      bobbin::start_virtual_thread([client = listener.accept()]() mutable {
        answer_client(client, std::chrono::milliseconds(delay_ms));
      }).detach();
    }
  }).join();
}

void serve_whole_protocol() {
  const bobbin::http::Server server({},
                                    [](const bobbin::http::Request&) { return bobbin::http::Response{.body = "ok"}; });
  std::cout << "ready " << server.port() << '\n' << std::flush;
  bobbin::this_thread::sleep_until(bobbin::kNever);
}

}  // namespace

Workloads http_workloads() {
  return {
      {.name = "http_0ms", .main = serve<0>},
      {.name = "http_50ms", .main = serve<50>},
      {.name = "http_server", .main = serve_whole_protocol},
  };
}

}  // namespace bench
