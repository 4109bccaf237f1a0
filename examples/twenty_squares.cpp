// Twenty tasks on four threads: submit them all, then add up their results.

#include <cstdlib>
#include <iostream>
#include <vector>

#include <bobbin/pool/thread_pool.hpp>

int main() {
  auto pool = bobbin::fixed_thread_pool(4);

  std::vector<bobbin::Future<int>> squares;
  for (int n = 1; n <= 20; ++n) squares.push_back(pool.submit([n] { return n * n; }));

  int total = 0;
  for (auto& square : squares) total += square.get();

  const std::size_t threads = pool.stats().threads;
  std::cout << "twenty squares on " << threads << " threads sum to " << total << '\n';
  return total == 2870 && threads == 4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
