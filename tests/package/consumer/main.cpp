#include <chrono>
#include <cstdlib>

#include <bobbin/bobbin.hpp>

int main() {
  bool ran_on_a_virtual_thread = false;
  auto thread = bobbin::start_virtual_thread([&] {
    bobbin::this_thread::sleep_for(std::chrono::milliseconds(1));
    ran_on_a_virtual_thread = bobbin::this_thread::is_virtual();
  });
  thread.join();
  const int answer = bobbin::supply_async([] { return 41; }).then_apply([](int n) { return n + 1; }).get();
  return ran_on_a_virtual_thread && answer == 42 ? EXIT_SUCCESS : EXIT_FAILURE;
}
