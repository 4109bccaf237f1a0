// Stands in for a slow database: every answer is a made-up number, and comes after a delay.

#include <chrono>

#include <bobbin/park/sleep.hpp>

#include "command_line.hpp"
#include "routing.hpp"
#include "server.hpp"

int main(int argc, char** argv) {
  std::uint64_t port = 0;
  std::uint64_t delay_ms = 500;
  const std::vector<shop::Flag> flags{
      {"--port", &port, 65535, "where to listen on loopback; 0 picks a free port"},
      {"--delay-ms", &delay_ms, 3'600'000, "how long each answer takes"},
  };

  const auto table_of = [&](std::uint64_t rows) {
    return [&delay_ms, rows](shop::Id id) {
      bobbin::this_thread::sleep_for(std::chrono::milliseconds(delay_ms));
      return shop::Response{.body = std::to_string(id % rows)};
    };
  };
  const shop::Handler handler = shop::route({
      {"/stock/", table_of(100)},
      {"/baskets/", table_of(1000)},
      {"/items/", table_of(10)},
      {"/customers/", table_of(50)},
  });

  return shop::run_program({argv, argv + argc}, flags, [&] {
    shop::serve_until_signalled({.port = static_cast<std::uint16_t>(port),
                                 .request_timeout = bobbin::Duration::forever(),
                                 .max_connections = shop::descriptors_for_connections()},
                                handler);
  });
}
