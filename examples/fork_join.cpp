// Divide and conquer on a work-stealing pool, and a loop that splits itself.

#include <cstdlib>
#include <iostream>
#include <numeric>
#include <span>
#include <vector>

#include <bobbin/pool/fork.hpp>
#include <bobbin/pool/parallel_for.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

namespace {

long sum(std::span<const long> numbers) {
  if (numbers.size() <= 1000) return std::reduce(numbers.begin(), numbers.end());
  const std::size_t half = numbers.size() / 2;
  auto left = bobbin::fork([=] { return sum(numbers.first(half)); });
  const long right = sum(numbers.subspan(half));
  return left.join() + right;
}

}  // namespace

int main() {
  std::vector<long> squares(100'000);
  bobbin::parallel_for(0L, std::ssize(squares), [&](long n) { squares[static_cast<std::size_t>(n)] = n * n; });

  auto pool = bobbin::work_stealing_pool();
  const long total = pool.submit([&] { return sum(squares); }).get();
  std::cout << "the squares below 100,000 sum to " << total << '\n';
  return total == 333'328'333'350'000 ? EXIT_SUCCESS : EXIT_FAILURE;
}
