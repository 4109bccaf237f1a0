#include "base/helper_thread.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/futex.hpp"
#include "base/platform_thread.hpp"

namespace bobbin::detail {
namespace {

// any      -> kBusy      the helper, before it runs its callbacks
// kBusy    -> kOnFutex   the helper, which then sleeps on this word
// kBusy    -> kInSleep   the same, in its HelperSleep
// any      -> kNotified  wake_helper(), which ends the sleep that it replaced
// All are sequentially consistent, so the callbacks that follow a wake-up see what the waker wrote before.
constexpr std::uint32_t kBusy = 0;
constexpr std::uint32_t kNotified = 1;
constexpr std::uint32_t kOnFutex = 2;
constexpr std::uint32_t kInSleep = 3;

constinit std::atomic<std::uint32_t> helper_state{kBusy};
constinit std::array<std::atomic<HelperCallback>, 4> callbacks{};  // timers, signals, pools and the hooks
constinit std::atomic<HelperSleep*> helper_sleep{nullptr};
constinit std::atomic<std::uint64_t> accepted_signals{0};
constinit std::atomic<long> helper_kernel_id{0};

constinit Lock helper_lock;
constinit bool helper_runs BOBBIN_GUARDED_BY(helper_lock) = false;

Deadline run_callbacks() noexcept {
  Deadline next = kNever;
  for (const std::atomic<HelperCallback>& slot : callbacks) {
    if (const HelperCallback callback = slot.load()) next = std::min(next, callback());
  }
  return next;
}

void sleep_unless_notified(Deadline deadline) noexcept {
  HelperSleep* sleep = helper_sleep.load();
  const std::uint64_t signals = accepted_signals.load();
  if (signals != 0) system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof signals);
  std::uint32_t busy = kBusy;
  const bool may_sleep = helper_state.compare_exchange_strong(busy, sleep != nullptr ? kInSleep : kOnFutex);
  if (sleep != nullptr) {
    sleep->sleep_until(may_sleep ? deadline : Deadline());  // a stream of wakes must not starve the descriptors
  } else if (may_sleep) {
    futex_wait(helper_state, kOnFutex, deadline);
  }
  if (signals != 0) system_call(SYS_rt_sigprocmask, SIG_BLOCK, &signals, nullptr, sizeof signals);
  helper_state.store(kBusy);
  if (sleep != nullptr) sleep->after_sleep();
}

void start_helper() BOBBIN_REQUIRES(helper_lock) {
  if (helper_runs) return;
  start_background_thread("bobbin-helper", [] {
    helper_kernel_id.store(system_call(SYS_gettid));
    for (;;) sleep_unless_notified(run_callbacks());
  });
  helper_runs = true;
}

}  // namespace

void add_helper_callback(HelperCallback callback) {
  if (std::ranges::any_of(callbacks, [&](HelperCallback listed) { return listed == callback; })) return;
  const LockGuard guard(helper_lock);
  start_helper();
  const auto is_usable = [&](HelperCallback listed) { return listed == callback || listed == nullptr; };
  auto* const slot = std::ranges::find_if(callbacks, is_usable);
  if (slot == callbacks.end()) panic("the helper thread has more callbacks than slots");
  slot->store(callback);
}

void set_helper_sleep(HelperSleep& sleep) {
  const LockGuard guard(helper_lock);
  start_helper();
  helper_sleep.store(&sleep);
  wake_helper();
}

void wake_helper() noexcept {
  const std::uint32_t before = helper_state.exchange(kNotified);
  if (before == kOnFutex) futex_wake(helper_state);
  if (before == kInSleep) helper_sleep.load()->interrupt();
}

void accept_signals_in_helper(std::uint64_t signals) noexcept {
  accepted_signals.fetch_or(signals);
  wake_helper();
}

bool is_helper_thread() noexcept { return system_call(SYS_gettid) == helper_kernel_id.load(); }

}  // namespace bobbin::detail
