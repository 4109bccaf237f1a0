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
  return ran_on_a_virtual_thread ? EXIT_SUCCESS : EXIT_FAILURE;
}
