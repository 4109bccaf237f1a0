#include "server.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <utility>

#include <bobbin/sync/wait_for_signal.hpp>

namespace shop {

std::uint64_t descriptors_for_connections() {
  constexpr std::uint64_t kSpare = 100;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::uint64_t usable = std::min<std::uint64_t>(limit.rlim_max, INT32_MAX);  // run_program() raises it this far
  return std::max(usable, kSpare + 2) - kSpare;
}

void serve_until_signalled(bobbin::http::ServerOptions options, bobbin::http::Handler handler) {
  bobbin::wait_for_signal_for({SIGTERM, SIGINT}, bobbin::Duration());  // installs the handlers now
  const bobbin::http::Server server(std::move(options), std::move(handler));
  std::cout << "ready " << server.port() << '\n' << std::flush;
  bobbin::wait_for_signal({SIGTERM, SIGINT});
}

}  // namespace shop
