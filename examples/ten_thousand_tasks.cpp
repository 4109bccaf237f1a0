// 10,000 tasks that each wait half a second. With a virtual thread for each they all wait at once, where a pool of 200
// would take 25 seconds.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <vector>

#include <bobbin/park/sleep.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  const long tasks = argc > 1 ? std::atol(argv[1]) : 10'000;
  const auto start = bobbin::now();
  auto executor = bobbin::virtual_thread_per_task_executor();

  std::vector<bobbin::Future<long>> results;
  for (long n = 1; n <= tasks; ++n) {
    results.push_back(executor.submit([n] {
      bobbin::this_thread::sleep_for(500ms);
      return n;
    }));
  }
  long total = 0;
  for (auto& result : results) total += result.get();

  std::cout << tasks << " tasks took " << (bobbin::now() - start) / 1ms << " ms, with up to "
            << executor.stats().largest_threads << " virtual threads at once\n";
  return total == tasks * (tasks + 1) / 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
