// Gates here never open, so a scene keeps its fault however it is scheduled.

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <memory>
#include <thread>

#include <bobbin/base/limits.hpp>
#include <bobbin/diag/metrics.hpp>
#include <bobbin/offload/offload.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/pool/managed_block.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>
#include <bobbin/sync/blocking_queue.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/thread_local.hpp>
#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/scheduler.hpp>
#include <bobbin/vthread/task_scope.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "scenes.hpp"

namespace monitored {
namespace {

using namespace std::chrono_literals;
using bobbin::ThreadPool;
using bobbin::VirtualThreadExecutor;
using bobbin::this_thread::sleep_for;

constexpr const char* kHostileName = "a\"b\\c\n\033[2J\xff";

void wait_at_gate() { bobbin::Latch(1).wait(); }

[[gnu::noinline]] void wait_pinned(bobbin::Latch& arrived) {
  const bobbin::PinGuard pin;
  arrived.count_down();
  wait_at_gate();
}

void keep_doing(std::function<void()> step) {
  std::thread([step = std::move(step)] {
    for (;; sleep_for(500us)) step();
  }).detach();
}

ThreadPool& pool_with(bobbin::ThreadPoolOptions options) { return lasting<ThreadPool>(std::move(options)); }

VirtualThreadExecutor& requests() {
  return lasting<VirtualThreadExecutor>(bobbin::VirtualThreadExecutorOptions{.name = "requests"});
}

// Polls the metrics, since subscribing to stall events would turn on stack capture.
void await_metric(const std::string& line, bool is_there) {
  while ((bobbin::metrics_text().find(line) != std::string::npos) != is_there) sleep_for(1ms);
}

// A stall is reported once, with its cause at the time. So the caller must have set the threshold to forever().
void pin_carriers(bobbin::Scheduler& scheduler, std::size_t count) {
  auto& arrived = lasting<bobbin::Latch>(count);
  for (std::size_t i = 0; i < count; ++i) scheduler.start({.name = "pinner"}, [&] { wait_pinned(arrived); }).detach();
  arrived.wait();
  await_status(R"("status": "waiting for a latch)", count);
  while (scheduler.stats().stuck_carriers < count) sleep_for(1ms);
  bobbin::set_pinned_threshold(20ms);
  await_metric("\"VirtualThreadPinned\"} " + std::to_string(count), true);
}

void one_pin(int /*count*/) {
  bobbin::set_pinned_threshold(bobbin::Duration::forever());
  pin_carriers(bobbin::default_scheduler(), 1);
}

[[gnu::noinline]] void block_in_libc() {
  for (;;) pause();
}

[[gnu::noinline]] void spin() {
  while (!bobbin::this_thread::stop_requested()) continue;
}

// Lowers the threshold only once the carrier is stuck, as pin_carriers() does.
void hold_carrier(void (*hold)()) {
  bobbin::set_pinned_threshold(bobbin::Duration::forever());
  auto& arrived = lasting<bobbin::Latch>(1);
  bobbin::start_virtual_thread([&arrived, hold] {
    arrived.count_down();
    hold();
  }).detach();
  arrived.wait();
  while (bobbin::default_scheduler().stats().stuck_carriers == 0) sleep_for(1ms);
  bobbin::set_pinned_threshold(20ms);
}

void start_without_room(bobbin::Scheduler& scheduler) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit tight{.rlim_cur = (pages * getpagesize()) + (512U << 20U), .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  try {
    scheduler.start({.stack_size = 1U << 30U}, [] {}).join();
  } catch (const std::exception&) {
  }
  setrlimit(RLIMIT_AS, &usual);
}

void every_event(int /*count*/) {
  bobbin::set_pinned_threshold(bobbin::Duration::forever());
  auto& scheduler =
      lasting<bobbin::Scheduler>(bobbin::SchedulerOptions{.name = "shop", .carriers = 1, .max_spares = 1});
  scheduler.start({.name = kHostileName}, [] { throw std::runtime_error("nobody reads this"); }).join();
  start_without_room(scheduler);
  auto& full = pool_with({.name = "full", .queue_capacity = 0, .on_rejection = bobbin::DiscardPolicy()});
  full.submit([] {}).get();
  for (int i = 0; i < 2; ++i) full.execute(wait_at_gate);
  bobbin::common_pool().execute(wait_at_gate);
  pin_carriers(scheduler, 2);
  scheduler.start([] {}).detach();
  await_metric(R"("SpareCarrierFailed"} 0)", false);
  await_metric(R"("CommonPoolBlocked"} 0)", false);
}

void drops(int count) {
  auto& pool = pool_with({.name = kHostileName, .queue_capacity = 0, .on_rejection = bobbin::DiscardPolicy()});
  for (int i = 0; i <= count; ++i) pool.execute(wait_at_gate);
}

void backlog(int /*count*/) {
  auto& pool = pool_with({.name = "orders", .core_size = 2});
  keep_doing([&] { pool.execute(wait_at_gate); });
}

void oversized(int /*count*/) {
  auto& pool = pool_with({.name = "orders", .core_size = 32 + (2 * bobbin::usable_cpus())});
  pool.prestart_core_threads();
  keep_doing([&] { pool.submit([] {}).get(); });
}

void flood(int /*count*/) {
  auto& pool = pool_with({.name = "cached", .core_size = 0, .max_size = bobbin::kUnbounded, .queue_capacity = 0});
  for (std::size_t i = 0; i < 100 + (2 * bobbin::usable_cpus()); ++i) pool.execute(wait_at_gate);
}

void virtual_pool(int count) {
  auto& queue = lasting<bobbin::BlockingQueue<int>>(1);
  auto& workers = requests();
  for (int i = 0; i < count; ++i) {
    workers.execute([&] {
      while (queue.take()) continue;
    });
  }
  keep_doing([&] { static_cast<void>(queue.put(1)); });
}

void local_buffers(int count) {
  static auto& buffer = *new bobbin::ThreadLocal<std::vector<char>>([] { return std::vector<char>(65'536, 'x'); });
  for (int left = count; left > 0; left -= 100) {
    VirtualThreadExecutor wave;
    for (int i = 0; i < 100; ++i) wave.execute([] { buffer.get().front() = 'y'; });
  }
}

class PriceTable {
 public:
  [[nodiscard]] int price_of(std::size_t item) const { return prices_.at(item); }

 private:
  std::vector<int> prices_ = std::vector<int>(16'384, 100);
};

void local_table(int /*count*/) {
  static auto& table = *new bobbin::ThreadLocal<PriceTable>();
  auto& executor = requests();
  keep_doing([&] { executor.submit([] { return table.get().price_of(42); }).get(); });
}

void native_table(int /*count*/) {
  auto& executor = requests();
  const auto look_up = [] {
    thread_local const PriceTable table;
    return table.price_of(42);
  };
  keep_doing([&, look_up] { executor.submit(look_up).get(); });
}

// OpenSSL keeps a random generator for each thread, under a key.
void random_bytes(int /*count*/) {
  auto* generate =
      reinterpret_cast<int (*)(unsigned char*, int)>(dlsym(dlopen("libcrypto.so.3", RTLD_NOW), "RAND_bytes"));
  auto& executor = requests();
  const auto make_token = [generate] {
    std::array<unsigned char, 16> token{};
    return generate(token.data(), token.size());
  };
  keep_doing([&, make_token] { executor.submit(make_token).get(); });
}

void long_calls(int count) {
  auto& scheduler =
      lasting<bobbin::Scheduler>(bobbin::SchedulerOptions{.name = "shop", .carriers = 1, .max_spares = 2});
  for (int i = 0; i < count; ++i) scheduler.start([] { bobbin::offload(wait_at_gate); }).detach();
  await_metric(R"(waiting_calls{scheduler="shop"} )" + std::to_string(count - 2), true);
}

void shared_table(int /*count*/) {
  const auto table = std::make_shared<const PriceTable>();
  auto& executor = requests();
  keep_doing([&, table] { executor.submit([&] { return table->price_of(42); }).get(); });
}

[[gnu::noinline]] void wait_for_lock(bobbin::Mutex& mutex) {
  mutex.lock();
  wait_at_gate();
}

// The owner of the scope waits for its forks, which is no fault of its own.
void ignored_stops(int count) {
  auto& mutex = lasting<bobbin::Mutex>();
  auto& begun = lasting<bobbin::Latch>(count + 1);
  mutex.lock();
  auto& pool = pool_with({.name = "drivers"});
  bobbin::VirtualThread owner = bobbin::start_virtual_thread([&, count] {
    bobbin::TaskScope scope({.name = kHostileName});
    for (int i = 0; i < count; ++i) scope.fork([&] { begun.count_down(), wait_for_lock(mutex); });
    scope.fork([&] { begun.count_down(), block_in_libc(); }, pool);
    scope.join();
  });
  begun.wait();
  owner.request_stop();
  owner.detach();
}

// It does the harmless version of each finding's pattern. Each step waits for the last, so nothing can pile up.
void healthy(int count) {
  shared_table(count);
  auto& pool = pool_with(
      {.name = "orders", .core_size = 2, .max_size = 4, .queue_capacity = 8, .on_rejection = bobbin::DiscardPolicy()});
  keep_doing([&] { pool.submit([] { sleep_for(1ms); }).get(); });

  auto& connections = lasting<bobbin::BlockingQueue<int>>(1);
  static_cast<void>(connections.put(1));
  auto& clients = lasting<VirtualThreadExecutor>();
  for (int i = 0; i < 8; ++i) {
    clients.execute([&] {
      while (connections.put(*connections.take())) sleep_for(1ms);
    });
  }

  bobbin::VirtualThread cleaner = bobbin::start_virtual_thread([] {
    const bobbin::StopShield shield;
    wait_at_gate();
  });
  cleaner.request_stop();
  cleaner.detach();

  auto& begun = lasting<bobbin::Latch>(1);
  bobbin::common_pool().execute([&] {
    bobbin::managed_block([&] {
      begun.count_down();
      wait_at_gate();
    });
  });
  begun.wait();
}

}  // namespace
}  // namespace monitored

Scenes monitored_scenes() {
  using namespace monitored;
  return {{"every-event", every_event},
          {"drops", drops},
          {"backlog", backlog},
          {"oversized", oversized},
          {"unreachable", [](int) { pool_with({.name = "orders", .core_size = 2, .max_size = 50}); }},
          {"flood", flood},
          {"common-wait", [](int) { bobbin::common_pool().execute(wait_at_gate); }},
          {"common-sleep", [](int) { bobbin::common_pool().execute([] { std::this_thread::sleep_for(24h); }); }},
          {"pin", one_pin},
          {"blocked", [](int) { hold_carrier(block_in_libc); }},
          {"busy", [](int) { hold_carrier(spin); }},
          {"virtual-pool", virtual_pool},
          {"local-buffers", local_buffers},
          {"local-table", local_table},
          {"native-table", native_table},
          {"random-bytes", random_bytes},
          {"long-calls", long_calls},
          {"shared-table", shared_table},
          {"ignored-stops", ignored_stops},
          {"healthy", healthy}};
}
