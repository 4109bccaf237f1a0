// With bobbin::hooks, libc's read() parks a virtual thread and frees its carrier. See docs/hooks.md.

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>

#include <bobbin/vthread/scheduler.hpp>

int main() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return EXIT_FAILURE;

  // One carrier and no spares: if read() blocked the carrier, the writer could never run.
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  std::string message(5, ' ');
  auto reader = scheduler.start([&] {
    const auto writer = bobbin::start_virtual_thread([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // parks too
      if (write(ends[1], "hello", 5) != 5) std::abort();
    });
    if (read(ends[0], message.data(), message.size()) != 5) std::abort();
  });
  reader.join();

  std::cout << "read " << message << '\n';
  return message == "hello" ? EXIT_SUCCESS : EXIT_FAILURE;
}
