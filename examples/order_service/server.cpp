#include "server.hpp"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <memory>
#include <stop_token>
#include <utility>

#include <bobbin/bobbin.hpp>

namespace shop {
namespace {

using namespace std::chrono_literals;

// Runs until it is stopped. While descriptors or memory are short, newcomers wait in the backlog.
void accept_all(const std::function<void()>& accept_one) {
  for (bool was_failing = false;;) {
    try {
      accept_one();
      was_failing = false;
    } catch (const std::exception& problem) {
      if (!std::exchange(was_failing, true)) std::cerr << problem.what() << '\n';
      bobbin::this_thread::sleep_for(50ms);
    }
  }
}

// The socket silently drops each packet whose time to live is less. Linux sends with 64.
bool set_least_ttl(int socket, int least) {
  if (setsockopt(socket, IPPROTO_IP, IP_MINTTL, &least, sizeof least) == 0) return true;
  std::perror("IP_MINTTL");
  return false;
}

// Closing the listener would reset the clients in its backlog, whose requests may have been sent already. They wait
// for seats as long as it takes, and that ends since each seated client has time limits. A newcomer's first packet is
// dropped meanwhile. It sends that again and is then refused, which tells it that nothing was served. Only a local
// client that sets the greatest time to live still gets in. A socket filter would need privileges on newer kernels.
void accept_backlog(bobbin::TcpListener& listener, const std::function<void()>& accept_one) try {
  const bool is_shut = set_least_ttl(listener.native_handle(), MAXTTL);
  listener.set_timeout(10ms);  // for handshakes that are under way
  bobbin::with_timeout(is_shut ? bobbin::Duration::forever() : bobbin::Duration(2s), [&] {
    for (;;) accept_one();
  });
} catch (const std::exception&) {
  // It is empty, or there is no room for the rest.
}

struct ReleaseSeat {
  void operator()(bobbin::Semaphore* seats) const { seats->release(); }
};

}  // namespace

std::uint64_t room_for_clients(std::uint64_t descriptors_each) {
  constexpr std::uint64_t kSpare = 100;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::uint64_t usable = std::min<std::uint64_t>(limit.rlim_max, INT32_MAX);  // run_program() raises it this far
  return std::max<std::uint64_t>((usable - std::min(usable, kSpare)) / descriptors_each, 1);
}

void serve_until_signalled(const ServerOptions& options, const Handler& handler) {
  bobbin::wait_for_signal_for({SIGTERM, SIGINT}, 0s);  // from here on, a signal is kept
  auto listener = bobbin::TcpListener::bind("127.0.0.1", options.port);
  bobbin::Semaphore seats(static_cast<std::ptrdiff_t>(options.max_clients));
  std::stop_source draining;
  auto connections = bobbin::virtual_thread_per_task_executor({.name = "connections"});

  const std::function<void()> accept_one = [&] {
    seats.acquire();
    std::unique_ptr<bobbin::Semaphore, ReleaseSeat> seat(&seats);
    bobbin::TcpStream accepted = listener.accept();
    if (draining.stop_requested()) set_least_ttl(accepted.native_handle(), 0);  // it may have the listener's
    connections.execute([&, seat = std::move(seat), client = std::move(accepted)]() mutable {
      bobbin::with_stop_token(draining.get_token(),
                              [&] { serve_connection(std::move(client), handler, options.patience); });
    });
  };
  auto acceptor = bobbin::start_virtual_thread({.name = "acceptor"}, [&] { accept_all(accept_one); });
  std::cout << "ready " << listener.port() << '\n' << std::flush;

  bobbin::wait_for_signal({SIGTERM, SIGINT});
  acceptor.request_stop();
  acceptor.join();
  draining.request_stop();  // first, so that idle clients give up their seats
  accept_backlog(listener, accept_one);
  listener.close();
  connections.close();
}

}  // namespace shop
