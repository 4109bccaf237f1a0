// Two lookups run at once, and a chain of stages combines their results. See docs/futures.md.

#include <chrono>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>

#include <bobbin/future/supply_async.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

using namespace std::chrono_literals;

int main() {
  auto executor = bobbin::virtual_thread_per_task_executor();
  const auto price_of = [](const std::string& item) { return item == "tea" ? 3 : throw std::out_of_range(item); };

  const auto quote = [&](const std::string& item) {
    auto price = bobbin::supply_async([=] { return price_of(item); }, executor);
    auto shipping = bobbin::supply_async([] { return 4; }, executor);
    return std::move(price)
        .then_combine(std::move(shipping), [](int a, int b) { return a + b; })
        .then_apply([](int total) { return std::to_string(total) + " euros"; })
        .or_timeout(30s)  // would also stop whichever lookup is still running
        .exceptionally([](const std::exception_ptr&) { return std::string("no quote"); });
  };

  const std::string tea = quote("tea").get();  // only get() waits
  const std::string cake = quote("cake").get();
  std::cout << "tea: " << tea << "\ncake: " << cake << '\n';
  return tea == "7 euros" && cake == "no quote" ? EXIT_SUCCESS : EXIT_FAILURE;
}
