// Back-pressure. A flood fills the queue, then grows the pool, and then has to run its own tasks, which slows it to the
// pace of the pool. Nothing is lost, and the backlog has a bound.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>

#include <bobbin/park/sleep.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/trace/events.hpp>

using namespace std::chrono_literals;

int main() {
  constexpr int kRequests = 5'000;
  const auto producer = bobbin::this_thread::id();
  std::atomic<int> served = 0;
  int served_by_producer = 0;
  bobbin::Latch outage(1);  // every task stalls until the producer has had to run one

  const auto serve = [&] {
    if (bobbin::this_thread::id() == producer) {
      ++served_by_producer;
      outage.count_down();
    }
    outage.wait();
    bobbin::this_thread::sleep_for(2ms);
    ++served;
  };

  bobbin::ThreadPool pool({
      .name = "requests",
      .core_size = 8,
      .max_size = 64,
      .queue_capacity = 256,
      .on_rejection = bobbin::CallerRunsPolicy{},
  });

  std::atomic<int> rejections = 0;
  const bobbin::EventSubscription overflow({bobbin::EventKind::kTaskRejected}, [&](const bobbin::Event& event) {
    if (event.source == "requests") ++rejections;
  });

  int largest_backlog = 0;
  for (int sent = 1; sent <= kRequests; ++sent) {
    pool.execute(serve);
    largest_backlog = std::max(largest_backlog, sent - served);
  }
  pool.close();

  const bobbin::ExecutorStats stats = pool.stats();
  std::cout << served << " served, " << served_by_producer << " of them by the producer\n"
            << "at most " << stats.largest_threads << " threads and " << largest_backlog << " unfinished requests\n"
            << "99% queued for at most " << stats.queue_time.percentile(99) / 1ms << " ms\n";
  const bool held_back = served_by_producer > 0 && stats.largest_threads == 64 && largest_backlog <= 64 + 256 + 64;
  return served == kRequests && held_back && rejections == served_by_producer ? EXIT_SUCCESS : EXIT_FAILURE;
}
