// An optimiser computes the address of errno and of a thread_local once, outside a loop that parks. Exits with 0 if no
// thread thereby touches the copy of another, wherever it is resumed. It checks bobbin's own thread-locals too.

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <iostream>
#include <vector>

#include <bobbin/bobbin.hpp>

namespace {

constexpr int kThreads = 64;
constexpr int kRounds = 300;

struct PerThread {
  ~PerThread() { all_counted += count; }

  static inline std::atomic<int> all_counted = 0;
  std::uint64_t owner = bobbin::this_thread::id();
  int count = 0;
};

thread_local PerThread per_thread;
std::atomic<int> faults = 0;

void count_and_park(int self, bobbin::Barrier& barrier) {
  const std::uint64_t id = bobbin::this_thread::id();
  for (int round = 0; round < kRounds; ++round) {
    ++per_thread.count;
    if ((self % 2 == 0 ? close(-1) : chdir("")) != -1) ++faults;
    if (round % 3 == 0) bobbin::this_thread::yield();
    if (round % 3 == 1) bobbin::this_thread::sleep_for(std::chrono::microseconds(self));
    if (round % 3 == 2) barrier.arrive_and_wait();
    if (errno != (self % 2 == 0 ? EBADF : ENOENT)) ++faults;
    if (per_thread.owner != id || per_thread.count != round + 1 || bobbin::this_thread::id() != id) ++faults;
  }
}

void wait_and_move(bobbin::BlockingQueue<std::uint64_t>& queue) {
  const std::uint64_t id = bobbin::this_thread::id();
  for (int round = 0; round < kRounds; ++round) {
    queue.put(bobbin::fork([id] { return id; }).join());
    if (round % 3 == 0) bobbin::this_thread::yield();
    if (round % 3 == 1) bobbin::start_virtual_thread([] { bobbin::this_thread::yield(); }).join();
    if (round % 3 == 2) bobbin::this_thread::sleep_for(std::chrono::microseconds(10));
    if (!queue.take() || bobbin::this_thread::id() != id) ++faults;
  }
}

}  // namespace

int main() {
  {
    bobbin::Barrier barrier(kThreads);
    bobbin::Scheduler scheduler({.carriers = 4, .max_spares = 0});
    std::vector<bobbin::VirtualThread> threads(kThreads);
    for (int i = 0; i < kThreads; ++i) threads[i] = scheduler.start([&, i] { count_and_park(i, barrier); });
    for (bobbin::VirtualThread& thread : threads) thread.join();
    bobbin::BlockingQueue<std::uint64_t> queue;
    for (auto& thread : threads) thread = scheduler.start([&] { wait_and_move(queue); });
    for (bobbin::VirtualThread& thread : threads) thread.join();
  }
  std::cout << faults << " faults, " << PerThread::all_counted << " counted\n";
  return faults == 0 && PerThread::all_counted == kThreads * kRounds ? 0 : 1;
}
