// A stop request and a timeout each end a long wait. See docs/cancellation.md.

#include <chrono>
#include <cstdlib>
#include <iostream>

#include <bobbin/park/sleep.hpp>
#include <bobbin/timer/with_timeout.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

using namespace std::chrono_literals;

int main() {
  int cancelled_waits = 0;
  const auto wait_an_hour = [&] {
    try {
      bobbin::this_thread::sleep_for(1h);
    } catch (const bobbin::Cancelled&) {
      std::cout << "the sleep was cancelled\n";
      ++cancelled_waits;
      throw;  // always let Cancelled unwind the task
    }
  };

  auto thread = bobbin::start_virtual_thread(wait_an_hour);
  thread.request_stop();
  thread.join();

  try {
    bobbin::with_timeout(10ms, wait_an_hour);
  } catch (const bobbin::Timeout&) {
    std::cout << "the caller got Timeout\n";
    return cancelled_waits == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  return EXIT_FAILURE;
}
