// The kernel is asked, because it also knows of a std::thread that has just been started and of a wake-up on its way.
// Threads are read one by one, so one pass could miss work that hops from a later thread to an earlier. If two passes
// find the same threads asleep, with the same counts of context switches, then all were asleep between the passes.
//
// The polling runs on another thread, so that the caller parks like any other thread and its carrier can fall asleep.

#include "diag/dump/quiescence.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <bobbin/base/errors.hpp>
#include <bobbin/sync/mutex.hpp>

#include "base/futex.hpp"
#include "base/system_call.hpp"
#include "base/system_files.hpp"
#include "offload/detached_call.hpp"
#include "reactor/poll_for_input.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::microseconds kFirstPause{50};
constexpr std::chrono::microseconds kLongestPause{5000};

// Two threads that polled at once would each see the other running, and never finish. Nor would they with a Lock
// here, whose waiter counts as awake.
constinit Mutex quiescence_lock;

// The other threads with their counts of switches, or nothing if one of them is awake.
std::optional<std::string> list_sleepers() {
  const std::vector<std::string> threads = list_folder("/proc/self/task");
  if (threads.empty()) throw Error("ManualClock::settle() cannot read /proc/self/task");
  const std::string own = std::to_string(system_call(SYS_gettid));
  std::string sleepers;
  for (const std::string& thread : threads) {
    if (thread == own) continue;
    const std::string status = read_system_file("/proc/self/task/" + thread + "/status");
    const std::string_view state = status_field(status, "\nState:\t");
    if (!state.starts_with('S') && !state.starts_with('Z')) return std::nullopt;
    sleepers.append(thread).append(status_field(status, "\nvoluntary_ctxt_switches:"));
    sleepers.append(status_field(status, "\nnonvoluntary_ctxt_switches:")).append("\n");
  }
  return sleepers;
}

bool has_work(Carrier& carrier) noexcept {
  if (!carrier.queue().empty()) return true;
  return carrier.events() != nullptr && poll_for_input(carrier.events()->poller.number()) > 0;
}

// Work can be pending while every platform thread sleeps: a searching carrier naps before it steals, and the watchdog
// takes a tick to notice that a blocked carrier has ready threads or descriptors.
bool has_ready_virtual_threads() {
  bool has_any = false;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    has_any |= !scheduler.injection_queue().empty() ||
               std::ranges::any_of(scheduler.carriers(), [](Carrier* carrier) { return has_work(*carrier); });
  });
  return has_any;
}

bool is_quiescent() {
  const std::scoped_lock guard(quiescence_lock);
  const std::optional<std::string> sleepers = list_sleepers();
  // A thread that sleeps on a Lock may have missed its wake-up, and then goes on by itself a moment later.
  return sleepers && !Lock::has_any_sleeper() && !has_ready_virtual_threads() && sleepers == list_sleepers();
}

}  // namespace

void await_quiescence() {
  yield_if_slice_is_over();
  const auto interest = std::make_shared<bool>();
  auto polling = DetachedCall<bool>::start([interest = std::weak_ptr(interest)] {
    for (auto pause = kFirstPause; !interest.expired(); pause = std::min(2 * pause, kLongestPause)) {
      pause_platform_thread(pause);
      if (is_quiescent()) return true;
    }
    return false;
  });
  in_time(polling.wait(kNever));
  static_cast<void>(polling.take());
}

}  // namespace bobbin::detail
