// Two calls run at once, and neither outlives the block that started them. See docs/task-scopes.md.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>

#include <bobbin/park/sleep.hpp>
#include <bobbin/vthread/task_scope.hpp>

using namespace std::chrono_literals;

namespace {

std::string look_up(const std::string& table, int order) {
  bobbin::this_thread::sleep_for(10ms);  // stands for a query
  return table + " of order " + std::to_string(order);
}

}  // namespace

int main() {
  int order = 42;  // declared before the scope, so the forks may refer to it

  bobbin::TaskScope scope({.timeout = 30s});
  auto items = scope.fork([&] { return look_up("items", order); });
  auto customer = scope.fork([&] { return look_up("customer", order); });
  scope.join();  // if one fork throws, this cancels the other and rethrows

  const std::string report = items.get() + ", " + customer.get();
  std::cout << report << '\n';
  return report == "items of order 42, customer of order 42" ? EXIT_SUCCESS : EXIT_FAILURE;
}
