// Usage: stuck_program SCENE [COUNT]
// Gets into the state that SCENE names, prints "ready", and exits when its standard input ends.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/diag/thread_dump.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/vthread/scheduler.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "scenes.hpp"
#include "support/residence.hpp"

thread_local volatile int table_number = 0;  // NOLINT(misc-use-internal-linkage): gdb prints it

namespace {

using namespace std::chrono_literals;
using bobbin::Latch;
using bobbin::Mutex;
using bobbin::this_thread::sleep_for;

bobbin::Scheduler& scheduler_of(std::size_t carriers) {
  return lasting<bobbin::Scheduler>(bobbin::SchedulerOptions{.name = "shop", .carriers = carriers, .max_spares = 0});
}

[[gnu::noinline]] void transfer(Mutex& from, Mutex& to, Latch& both_hold_one) {
  const std::scoped_lock first(from);
  both_hold_one.arrive_and_wait();
  const std::scoped_lock second(to);
}

// The clerks contend for a lock all the while, and are in no cycle.
void opposite_orders(int clerks) {
  auto& office = lasting<bobbin::VirtualThreadExecutor>(bobbin::VirtualThreadExecutorOptions{.name = "clerks"});
  auto& ledger = lasting<Mutex>();
  for (int i = 0; i < clerks; ++i) {
    office.execute([&] {
      for (;; sleep_for(20ms)) {
        const std::scoped_lock lock(ledger);
        bobbin::this_thread::yield();
      }
    });
  }
  auto& savings = lasting<Mutex>();
  auto& cheques = lasting<Mutex>();
  auto& both = lasting<Latch>(2);
  bobbin::start_virtual_thread({.name = "pay"}, [&] { transfer(savings, cheques, both); }).detach();
  bobbin::start_virtual_thread({.name = "refund"}, [&] { transfer(cheques, savings, both); }).detach();
}

void pinned_behind_lock(int carriers) {
  auto& scheduler = scheduler_of(static_cast<std::size_t>(carriers));
  auto& stock = lasting<Mutex>();
  auto& held = lasting<Latch>(1);
  const auto hold = [&] {
    const std::scoped_lock lock(stock);
    held.count_down();
    sleep_for(1h);
  };
  scheduler.start({.name = "owner"}, hold).detach();
  held.wait();
  for (int i = 0; i < carriers; ++i) {
    auto& pinned = lasting<Latch>(1);
    const auto want = [&] {
      const bobbin::PinGuard pin;
      pinned.count_down();
      const std::scoped_lock lock(stock);
    };
    scheduler.start({.name = "waiter"}, want).detach();
    pinned.wait();
  }
}

// The lock is free, and its next owner cannot run.
void pinned_behind_next_owner(int /*count*/) {
  auto& scheduler = scheduler_of(1);
  auto& stock = lasting<Mutex>();
  auto& till = lasting<Mutex>();
  const std::scoped_lock held(stock);
  scheduler.start({.name = "next"}, [&] { const std::scoped_lock lock(stock); }).detach();
  await_status("waiting for a mutex");
  const auto sell = [&] {
    const std::scoped_lock first(till);
    const std::scoped_lock second(stock);
  };
  bobbin::start_virtual_thread({.name = "seller"}, sell).detach();
  await_status("waiting for a mutex", 2);
  const auto count_cash = [&] {
    const bobbin::PinGuard pin;
    const std::scoped_lock lock(till);
  };
  scheduler.start({.name = "pinner"}, count_cash).detach();
  await_status("waiting for a mutex", 3);
}

// The commonest mistake: a std::mutex held across a wait.
void std_mutex_across_wait(int /*count*/) {
  auto& scheduler = scheduler_of(1);
  auto& cache = lasting<std::mutex>();
  auto& held = lasting<Latch>(1);
  const auto refresh = [&] {
    const std::scoped_lock lock(cache);
    held.count_down();
    sleep_for(1h);
  };
  scheduler.start({.name = "first"}, refresh).detach();
  held.wait();
  scheduler.start({.name = "second"}, refresh).detach();
}

[[gnu::noinline]] void await_order(Latch& parked) {
  table_number = 1000 + static_cast<int>(bobbin::this_thread::id());
  parked.count_down();
  sleep_for(1h);
  std::puts("no order came");
}

void parked(int count) {
  auto& all = lasting<Latch>(count);
  for (int i = 0; i < count; ++i) bobbin::start_virtual_thread({.name = "guest"}, [&] { await_order(all); }).detach();
  all.wait();
}

// Taking its address gives each frame a frame pointer.
[[gnu::noinline]] void sleep_nested(std::atomic<const void*>& frame, int depth) {
  frame = __builtin_frame_address(0);
  depth > 0 ? sleep_nested(frame, depth - 1) : sleep_for(1h);
  std::puts("spring has come");
}

// On one carrier, so the guests have all parked by the time that the last thread runs.
void trap(int count) {
  auto& scheduler = scheduler_of(1);
  auto& all = lasting<Latch>(count);
  for (int i = 0; i < count; ++i) scheduler.start({.name = "guest"}, [&] { await_order(all); }).detach();
  std::atomic<const void*> frame = nullptr;
  scheduler.start({.name = "compacted", .compact = true}, [&] { sleep_nested(frame, 2); }).detach();
  const auto spring = [&] {
    table_number = 1000 + static_cast<int>(bobbin::this_thread::id());
    all.wait();
    while (frame == nullptr || (!bobbin::test::is_fallback() && bobbin::test::is_in_memory(frame))) sleep_for(10ms);
    bobbin::this_thread::yield();
    static_cast<void>(std::raise(SIGTRAP));
  };
  scheduler.start({.name = "trapper\033[2J"}, spring).join();
}

// A child exits in the usual way, so its exit handlers run. The first is forked while the control thread starts.
void forks(int /*count*/) {
  lasting<bobbin::ThreadPool>(bobbin::ThreadPoolOptions{});
  for (int i = 0; i < 2; ++i) {
    const pid_t child = fork();
    if (child == 0) std::exit(0);  // NOLINT(concurrency-mt-unsafe)
    waitpid(child, nullptr, 0);
  }
}

// Each child takes the locks that an answer to the command takes. A dot says that one has exited.
void keeps_forking(int pools) {
  for (int i = 0; i < pools; ++i) lasting<bobbin::ThreadPool>(bobbin::ThreadPoolOptions{});
  std::thread([] {
    for (int status = 0; status == 0; static_cast<void>(std::fputc('.', stderr))) {
      const pid_t child = fork();
      if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(bobbin::metrics_text().empty() ? 1 : 0);
      }
      waitpid(child, &status, 0);
    }
  }).detach();
}

// Neither is inlined, and each does more after the call, so that it is in every build's stacks.
[[gnu::noinline]] int use_static(const std::function<int()>& initialize) {
  static const int value = initialize();
  return value + table_number;
}

[[gnu::noinline]] int use_call_once(const std::function<int()>& initialize) {
  static std::once_flag flag;
  std::call_once(flag, [&] { table_number = initialize(); });
  return table_number;
}

// No deadlock: the initializer only sleeps, in a tail call, while a thread that is inside another waits for it.
void slow_call_once(int /*count*/) {
  static std::once_flag slow;
  static std::atomic<bool> has_begun = false;
  constexpr auto kInitialize = [] {
    has_begun = true;
    pause();
  };
  bobbin::start_virtual_thread({.name = "initializer"}, [=] { std::call_once(slow, kInitialize); }).detach();
  while (!has_begun) sleep_for(1ms);
  bobbin::start_virtual_thread({.name = "user"}, [=] {
    use_call_once([=] { return std::call_once(slow, kInitialize), 1; });
  }).detach();
}

// The initializer needs a lock whose holder needs the value.
template <auto kUse>
void lock_inside() {
  auto& lock = lasting<Mutex>();
  auto& both_are_inside = lasting<Latch>(2);
  const auto initialize = [&] {
    both_are_inside.arrive_and_wait();
    const std::scoped_lock held(lock);
    return 1;
  };
  bobbin::start_virtual_thread({.name = "initializer"}, [=] { table_number = kUse(initialize); }).detach();
  bobbin::start_virtual_thread({.name = "user"}, [=, &lock, &both_are_inside] {
    const std::scoped_lock held(lock);
    both_are_inside.arrive_and_wait();
    table_number = kUse(initialize);
  }).detach();
}

// As a server does that gives up root. Only root could still read its files in /proc.
void dumps_after_setuid(int user) {
  if (geteuid() == 0 && setuid(static_cast<uid_t>(user)) != 0) std::perror("setuid");
  prctl(PR_SET_DUMPABLE, 0);
  auto& scheduler = scheduler_of(1);
  auto& parked = lasting<Latch>(1);
  scheduler.start({.name = "guest"}, [&] { await_order(parked); }).detach();
  parked.wait();
  await_status("a sleep to end");
  static_cast<void>(std::fputs(bobbin::thread_dump().c_str(), stderr));
}

}  // namespace

void await_status(const std::string& text, std::size_t count) {
  for (;; sleep_for(1ms)) {
    const std::string dump = bobbin::thread_dump(bobbin::DumpFormat::kJson);
    std::size_t found = 0;
    for (std::size_t at = dump.find(text); at != std::string::npos; at = dump.find(text, at + 1)) ++found;
    if (found >= count) return;
  }
}

int main(int argc, char** argv) {
  Scenes scenes{{"opposite-orders", opposite_orders},
                {"pinned", pinned_behind_lock},
                {"next-owner", pinned_behind_next_owner},
                {"std-mutex", std_mutex_across_wait},
                {"static", [](int) { lock_inside<use_static>(); }},
                {"call-once", [](int) { lock_inside<use_call_once>(); }},
                {"slow-call-once", slow_call_once},
                {"parked", parked},
                {"trap", trap},
                {"forks", forks},
                {"keeps-forking", keeps_forking},
                {"setuid", dumps_after_setuid},
                {"no-executor", [](int) {}}};
  scenes.merge(monitored_scenes());
  scenes.merge(slow_scenes());
  if (argc < 2 || !scenes.contains(argv[1])) return 2;
  scenes.at(argv[1])(argc > 2 ? std::stoi(argv[2]) : 1);
  std::puts("ready");
  static_cast<void>(std::fflush(stdout));
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
  }
}
