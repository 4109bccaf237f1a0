#include "server.hpp"

#include <csignal>
#include <iostream>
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

// Closing the listener would reset the clients in its backlog, whose requests may have been sent already.
void accept_backlog(bobbin::TcpListener& listener, const std::function<void()>& accept_one) try {
  listener.set_timeout(0s);
  for (const auto end = bobbin::deadline_after(1s); bobbin::now() < end;) accept_one();
} catch (const std::exception&) {
  // It is empty, or there is no room for the rest.
}

}  // namespace

void serve_until_signalled(std::uint16_t port, const Handler& handler, const Patience& patience) {
  bobbin::wait_for_signal_for({SIGTERM, SIGINT}, 0s);  // from here on, a signal is kept
  auto listener = bobbin::TcpListener::bind("127.0.0.1", port);

  std::stop_source draining;
  bobbin::Latch done(1);
  std::shared_ptr<void> open(nullptr, [&](void*) { done.count_down(); });
  const std::function<void()> accept_one = [&] {
    bobbin::start_virtual_thread([&, open, client = listener.accept()]() mutable {
      bobbin::with_stop_token(draining.get_token(), [&] { serve_connection(std::move(client), handler, patience); });
    }).detach();
  };

  auto acceptor = bobbin::start_virtual_thread({.name = "acceptor"}, [&] { accept_all(accept_one); });
  std::cout << "ready " << listener.port() << '\n' << std::flush;
  bobbin::wait_for_signal({SIGTERM, SIGINT});

  acceptor.request_stop();
  acceptor.join();
  accept_backlog(listener, accept_one);
  listener.close();
  draining.request_stop();
  open.reset();
  done.wait();
}

}  // namespace shop
