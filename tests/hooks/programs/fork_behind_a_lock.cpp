// A library has registered its fork handlers before bobbin, so its prepare handler runs after bobbin's, and parks.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include <bobbin/sync/latch.hpp>
#include <bobbin/vthread/scheduler.hpp>

namespace {

std::mutex library_lock;
std::atomic<int> clean_exits{0};

void fork_and_wait() {
  const pid_t child = fork();
  if (child == 0) _exit(library_lock.try_lock() ? 0 : 1);
  int status = -1;
  if (waitpid(child, &status, 0) == child && status == 0) ++clean_exits;
}

}  // namespace

int main() {
  pthread_atfork([] { library_lock.lock(); }, [] { library_lock.unlock(); }, [] { library_lock.unlock(); });
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  library_lock.lock();
  bobbin::Latch forking(2);
  const auto fork_in_turn = [&] {
    forking.count_down();
    fork_and_wait();
  };
  auto first = scheduler.start(fork_in_turn);
  auto second = scheduler.start(fork_in_turn);
  forking.wait();
  scheduler.start([] {}).join();  // it runs once both have parked
  library_lock.unlock();
  first.join();
  second.join();
  return clean_exits == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
