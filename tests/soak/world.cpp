#include "soak/world.hpp"

#include <bitset>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/platform_locals.hpp"
#include "soak/faults/injector.hpp"

namespace bobbin::soak {
namespace {

// Has `count` tasks wait at once, each on a platform thread of its own.
void occupy_threads(ExecutorService& executor, std::size_t count) {
  Barrier all(static_cast<std::ptrdiff_t>(count));
  const auto meet = [&] {
    const PinGuard pin;
    all.arrive_and_wait();
  };
  for (Future<void>& met : executor.invoke_all(std::vector<std::function<void()>>(count, meet))) met.get();
}

void wait_for_a_descriptor() {
  TcpListener listener = TcpListener::bind("127.0.0.1", 0);
  listener.set_timeout(std::chrono::milliseconds(1));
  try {
    static_cast<void>(listener.accept());
  } catch (const Timeout&) {
  }
}

void report_a_stall(Scheduler& scheduler) {
  Semaphore reports(0);
  const EventSubscription subscription({EventKind::kVirtualThreadPinned}, [&](const Event&) { reports.release(); });
  const auto wait_pinned = [&] {
    const PinGuard pin;
    reports.acquire();
  };
  scheduler.start(wait_pinned).join();
}

// After its first thousand tasks, an executor keeps histograms for each of 64 classes of threads, by their numbers.
// Workers that start meanwhile use up numbers too, so it takes more than 64 submitters to meet every class.
void make_every_histogram(World& world) {
  const auto submit_to_each = [&] {
    for (ExecutorService* executor : world.executors) executor->submit([] {}).get();
  };
  for (int task = 0; task < 1500; ++task) submit_to_each();
  for (std::bitset<64> classes; !classes.all();) {
    std::thread([&] {
      submit_to_each();
      classes.set(detail::platform_locals().number % classes.size());
    }).join();
  }
  occupy_threads(world.scheduled, World::kWorkers);  // only its workers write histograms, and one can run every task
}

}  // namespace

// Names from "common-thread-10" on are too long for std::string's inline buffer, so a worker that replaced one with a
// shorter name would look like a leak. Each start that fails uses up a number.
void skip_short_worker_names() {
  FaultRates without_threads{};
  without_threads[kThreadCreation] = 1;
  set_fault_rates(without_threads);
  for (int number = 1; number < 10; ++number) common_pool().submit([] {}).exceptionally([](const auto&) {}).get();
  set_fault_rates({});
  reset_counts();  // so that the report counts only the load's faults

  const std::string first = common_pool().submit([] { return this_thread::name(); }).get();
  if (first.size() <= std::string().capacity()) throw std::logic_error("the name " + first + " is not on the heap");
}

void World::fill_caches() {
  // The helper thread, with its timers and its poller.
  delayed_future(kKeepAlive).get();
  wait_for_a_descriptor();
  report_a_stall(scheduler);  // the event thread

  // Schedulers and pools keep a record of each spare that they have had. The common pool's also make more event
  // rings and thread records than the load can use.
  VirtualThreadExecutor on_bounded({.scheduler = &bounded});
  occupy_threads(on_bounded, kWorkers + kSpares);
  occupy_threads(unlimited, kCarriers + kAmpleSpares);
  occupy_threads(stealing, kWorkers + kSpares);
  occupy_threads(common_pool(), common_pool().parallelism() + WorkStealingPoolOptions().max_spares);

  make_every_histogram(*this);
}

}  // namespace bobbin::soak
