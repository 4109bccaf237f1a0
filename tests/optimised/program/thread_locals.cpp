// An optimiser computes the address of errno and of a thread_local once, outside a loop that parks. Exits with 0 if no
// thread thereby touches the copy of another carrier, or reads the errno of another thread. That goes for bobbin's own
// thread-locals too, under threads that migrate.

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

struct PerCarrier {
  ~PerCarrier() { all_counted += count; }

  static inline std::atomic<int> all_counted = 0;
  pid_t carrier = gettid();
  int count = 0;
};

thread_local PerCarrier per_carrier;
std::atomic<int> faults = 0;
std::atomic<int> moves = 0;

void count_and_park(int self, bobbin::Barrier& barrier) {
  const std::uint64_t id = bobbin::this_thread::id();
  for (int round = 0; round < kRounds; ++round) {
    ++per_carrier.count;
    if ((self % 2 == 0 ? close(-1) : chdir("")) != -1) ++faults;
    if (round % 3 == 0) bobbin::this_thread::yield();
    if (round % 3 == 1) bobbin::this_thread::sleep_for(std::chrono::microseconds(self));
    if (round % 3 == 2) barrier.arrive_and_wait();
    if (errno != (self % 2 == 0 ? EBADF : ENOENT)) ++faults;
    if (per_carrier.carrier != gettid() || bobbin::this_thread::id() != id) ++faults;
  }
}

void wait_and_move(bobbin::BlockingQueue<std::uint64_t>& queue) {
  const std::uint64_t id = bobbin::this_thread::id();
  const pid_t home = gettid();
  for (int round = 0; round < kRounds || moves == 0; ++round) {
    if (gettid() != home) ++moves;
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
    for (auto& thread : threads) thread = scheduler.start({.may_migrate = true}, [&] { wait_and_move(queue); });
    for (bobbin::VirtualThread& thread : threads) thread.join();
  }
  std::cout << faults << " faults, " << PerCarrier::all_counted << " counted\n";
  return faults == 0 && PerCarrier::all_counted == kThreads * kRounds ? 0 : 1;
}
