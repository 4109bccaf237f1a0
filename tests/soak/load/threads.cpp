#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "soak/load/load.hpp"
#include "soak/scenario.hpp"

namespace bobbin::soak {
namespace {

void grow_tree(Trial& trial, int depth) {
  std::array<VirtualThread, 3> children;
  for (VirtualThread& child : children) {
    if (depth > 0 && !one_in(3)) child = trial.start([&trial, depth] { grow_tree(trial, depth - 1); });
  }
  random_work();
  for (VirtualThread& child : children) {
    if (one_in(4)) child.detach();
    if (one_in(4)) child.request_stop();
    if (one_in(2) || !child.join_for(short_time())) child.join();
  }
}

constinit thread_local volatile std::uint32_t sleepers_mark = 0;

// Long enough for its stack to be trimmed or compacted, with its thread block.
void sleep_and_check_frames(Trial& trial) {
  std::array<volatile std::uint32_t, 1024> frames{};
  const std::uint32_t mark = random_below(UINT32_MAX);
  for (volatile std::uint32_t& word : frames) word = mark;
  sleepers_mark = mark;
  this_thread::sleep_for(std::chrono::milliseconds(1200 + random_below(600)));
  for (const volatile std::uint32_t& word : frames) trial.expect(word == mark, "a sleeper keeps its frames");
  trial.expect(sleepers_mark == mark, "a sleeper keeps its thread-local variables");
}

void fork_and_leave_scope(Trial& trial) {
  ScopeOptions options{.policy = static_cast<JoinPolicy>(random_below(3))};
  if (one_in(3)) {
    trial.allow(kTimesOut);
    options.timeout = short_time();
  }
  std::atomic<int> inside{0};
  trial.attempt([&] {
    TaskScope scope(options);
    for (int fork = 0; fork < 4; ++fork) {
      const auto counted_work = [&] {
        ++inside;
        const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> leave(&inside, [](auto* n) { --*n; });
        random_work();
      };
      trial.submit(trial.task(counted_work), [&](Task task) {
        return one_in(3) ? scope.fork(std::move(task), any_executor(trial)) : scope.fork(std::move(task));
      });
    }
    if (one_in(6)) scope.cancel();
    try {
      if (!one_in(6)) scope.join();
    } catch (const Error& error) {
      // With every fork refused, there is no failure to rethrow.
      const bool had_no_fork = typeid(error) == typeid(Error) && options.policy == JoinPolicy::kFirstSuccess;
      if (!had_no_fork || !trial.has_shortage()) throw;
    }
  });
  trial.expect(inside == 0, "no fork outlives its scope");
}

// In each of the ways that a thread can keep its carrier from others.
void hold_carrier_until(const std::atomic<bool>& is_released) {
  const auto poll_until_released = [&] {
    while (!is_released) this_thread::sleep_for(short_time());
  };
  if (one_in(4)) {
    while (!is_released) {
    }
  } else if (one_in(3)) {
    offload(poll_until_released);
  } else if (one_in(2)) {
    const PinGuard pin;
    poll_until_released();
  } else {
    const timespec length{.tv_sec = 0, .tv_nsec = 1'000'000};
    while (!is_released) syscall(SYS_nanosleep, &length, nullptr);  // which the hooks leave alone
  }
}

}  // namespace

void tree_of_threads(Trial& trial) { grow_tree(trial, 3); }

void short_lived_scheduler(Trial& trial) {
  Scheduler scheduler({.carriers = 1 + random_below(2),
                       .max_spares = one_in(3) ? std::nullopt : std::optional<std::size_t>(random_below(2))});
  for (int count = 0; count < 4; ++count) {
    const auto live_until_stopped = [] {
      random_work();
      this_thread::sleep_until(kNever);
    };
    scheduler.start(maybe_pause).detach();
    trial.start(scheduler, Trial::random_options(), live_until_stopped).detach();
  }
  maybe_pause();
}

void task_scope(Trial& trial) {
  trial.allow(kCancels);
  VirtualThread owner = trial.start(trial.world.scheduler, {}, [&] { fork_and_leave_scope(trial); });
  maybe_pause();
  if (!one_in(4)) owner.join();
}

// They hold every carrier until one more thread has slept and woken, so this ends only if spares start.
void held_carriers(Trial& trial) {
  std::atomic<bool> is_released{false};
  std::array<VirtualThread, World::kCarriers> holders;
  const auto set = [](std::atomic<bool>* flag) { *flag = true; };
  const std::unique_ptr<std::atomic<bool>, decltype(set)> release(&is_released, set);
  for (VirtualThread& holder : holders) holder = trial.start([&] { hold_carrier_until(is_released); });
  trial.start([] { this_thread::sleep_for(short_time()); }).join();
}

void sleep_until_swept(Trial& trial) {
  std::array<VirtualThread, 24> sleepers;
  for (VirtualThread& sleeper : sleepers) {
    trial.attempt([&] { sleeper = trial.start([&] { sleep_and_check_frames(trial); }); });
  }
  for (VirtualThread& sleeper : sleepers) sleeper.join();
}

}  // namespace bobbin::soak
