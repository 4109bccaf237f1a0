// Shutting down in three steps: refuse new tasks, give the accepted ones time, then stop what is left.

#include <chrono>
#include <cstdlib>
#include <iostream>

#include <bobbin/park/sleep.hpp>
#include <bobbin/pool/thread_pool.hpp>

using namespace std::chrono_literals;

namespace {

// pool.shutdown_within(limit) does the same in one call.
bool shut_down(bobbin::ExecutorService& pool) {
  pool.shutdown();
  if (pool.await_termination(100ms)) return true;
  const std::size_t never_started = pool.shutdown_now().size();
  std::cout << "the wait timed out, with " << never_started << " never started\n";
  return pool.await_termination(1min);
}

}  // namespace

int main() {
  auto pool = bobbin::single_thread_executor();
  auto quick = pool.submit([] { return 42; });
  auto endless = pool.submit([] { bobbin::this_thread::sleep_for(24h); });
  auto behind_it = pool.submit([] {});

  const int answer = quick.get();
  const bool terminated = shut_down(pool);

  const bool both_cancelled =
      endless.state() == bobbin::FutureState::kCancelled && behind_it.state() == bobbin::FutureState::kCancelled;
  std::cout << std::boolalpha << "terminated: " << terminated << ", the last two cancelled: " << both_cancelled << '\n';
  return answer == 42 && terminated && both_cancelled ? EXIT_SUCCESS : EXIT_FAILURE;
}
