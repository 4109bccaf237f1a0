// A test of a timeout of an hour that takes no time. See docs/cancellation.md.

#include <chrono>
#include <cstdlib>
#include <iostream>

#include <bobbin/bobbin.hpp>

using namespace std::chrono_literals;

int main() {
  bobbin::ManualClock clock;
  bobbin::BlockingQueue<int> replies;
  bool timed_out = false;

  auto client = bobbin::start_virtual_thread([&] {
    try {
      bobbin::with_timeout(1h, [&] { return replies.take(); });
    } catch (const bobbin::Timeout&) {
      timed_out = true;
    }
  });
  clock.wait_for_timers(1);
  clock.advance(1h);
  client.join();

  std::cout << (timed_out ? "timed out" : "still waiting") << '\n';
  return timed_out ? EXIT_SUCCESS : EXIT_FAILURE;
}
