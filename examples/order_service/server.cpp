#include "server.hpp"

#include <linux/filter.h>
#include <netinet/tcp.h>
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

// Drops the first packet of every new connection, so that the backlog can run dry. The client sends it again, and is
// then refused, which tells it that nothing was served. It is a socket filter, which sees the TCP header.
// Returns false if the system has no such filters.
bool ignore_newcomers(const bobbin::TcpListener& listener) {
  constexpr std::uint32_t kFlagsOffset = 13;
  sock_filter steps[]{
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, kFlagsOffset), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, 0),           // drop it
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),  // keep all of it
  };
  const sock_fprog filter{.len = std::size(steps), .filter = steps};
  if (setsockopt(listener.native_handle(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0) return true;
  std::perror("a client that connects during the drain may be reset");
  return false;
}

// Closing the listener would reset the clients in its backlog, whose requests may have been sent already. They wait
// for seats as long as it takes. That ends, since each seated client has time limits, unless newcomers keep coming.
void accept_backlog(bobbin::TcpListener& listener, const std::function<void()>& accept_one) try {
  const bobbin::Duration limit = ignore_newcomers(listener) ? bobbin::Duration::forever() : bobbin::Duration(2s);
  listener.set_timeout(10ms);  // for handshakes that are under way
  bobbin::with_timeout(limit, [&] {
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
    connections.execute([&, seat = std::move(seat), client = listener.accept()]() mutable {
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
