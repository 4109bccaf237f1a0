// Workers share a bounded queue, and closing it ends them. See docs/synchronisation.md.

#include <cstdlib>
#include <iostream>
#include <mutex>
#include <vector>

#include <bobbin/bobbin.hpp>

int main() {
  bobbin::BlockingQueue<int> numbers(16);
  bobbin::Mutex mutex;
  int total = 0;

  std::vector<bobbin::VirtualThread> workers(4);
  for (bobbin::VirtualThread& worker : workers) {
    worker = bobbin::start_virtual_thread([&] {
      while (const auto number = numbers.take()) {
        const std::lock_guard guard(mutex);
        total += *number;
      }
    });
  }
  for (int number = 1; number <= 100; ++number) numbers.put(number);  // waits while the queue is full
  numbers.close();
  for (bobbin::VirtualThread& worker : workers) worker.join();

  std::cout << "total " << total << '\n';
  return total == 5050 ? EXIT_SUCCESS : EXIT_FAILURE;
}
