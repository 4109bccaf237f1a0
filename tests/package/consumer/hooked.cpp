// The wait is inside libstdc++, so it parks only if the program keeps and exports hooks that it never names.

#include <cstdlib>
#include <future>

#include <bobbin/vthread/scheduler.hpp>

int main() {
  std::promise<int> promise;
  std::future<int> future = promise.get_future();
  int answer = 0;
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  scheduler
      .start([&] {
        auto setter = bobbin::start_virtual_thread([&] { promise.set_value(42); });
        answer = future.get();  // hangs unless it parks
      })
      .join();
  return answer == 42 ? EXIT_SUCCESS : EXIT_FAILURE;
}
