// A handler may take no lock, so it only counts its signal and wakes the helper thread, which wakes the waiters.
// The helper has the handled signals unblocked, so the kernel always has somewhere to deliver them.
// signalfd and sigwait were rejected: they need the signal blocked in every thread, which a library cannot arrange.

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/sync/wait_for_signal.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/helper_thread.hpp"
#include "base/platform.hpp"
#include "base/system_call.hpp"
#include "park/parker.hpp"

namespace bobbin {
namespace detail {
namespace {

using SignalSet = std::uint64_t;  // as the kernel has it
constexpr int kLastSignal = 64;

constexpr SignalSet bit_of(int signal) noexcept { return SignalSet{1} << static_cast<unsigned>(signal - 1); }

const char* why_unusable(int signal) noexcept {
  if (signal == SIGKILL || signal == SIGSTOP) return "it cannot be caught";
  if (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL) return "it reports a fault";
  if (signal < 1 || signal > kLastSignal) return "there is no such signal";
  return signal > SIGSYS && signal < SIGRTMIN ? "the C library reserves it" : nullptr;
}

SignalSet checked_set(std::initializer_list<int> signals) {
  if (signals.size() == 0) throw std::invalid_argument("cannot wait for an empty list of signals");
  SignalSet set = 0;
  for (const int signal : signals) {
    if (const char* reason = why_unusable(signal)) {
      throw std::invalid_argument(fmt::format("cannot wait for signal {}: {}", signal, reason));
    }
    set |= bit_of(signal);
  }
  return set;
}

struct SignalWaiter : ListNode<SignalWaiter> {
  SignalSet wanted = 0;
  int received = 0;  // not 0 once it has been claimed
  Parker& parker = current_parker();
};

constinit std::array<std::atomic<std::uint64_t>, kLastSignal + 1> undelivered{};  // lowered only under `signal_lock`
constinit std::atomic<bool> has_new_signal{false};
constinit Lock signal_lock;
constinit IntrusiveList<SignalWaiter> signal_waiters BOBBIN_GUARDED_BY(signal_lock);
constinit SignalSet handled BOBBIN_GUARDED_BY(signal_lock) = 0;

void on_signal(int signal) noexcept {
  if (is_forked_child()) {  // nobody can wait here, so do not swallow it
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
    return;
  }
  undelivered[signal].fetch_add(1);
  has_new_signal.store(true);
  wake_helper();
}

// Gives each counted signal to all who wait for it. One that nobody waits for stays counted.
void deliver() noexcept {
  IntrusiveList<SignalWaiter> claimed;
  {
    const LockGuard guard(signal_lock);
    for (int signal = 1; signal <= kLastSignal; ++signal) {
      if (undelivered[signal].load() == 0) continue;
      const SignalWaiter* last_claimed = claimed.back();
      for (SignalWaiter* next = signal_waiters.front(); next != nullptr;) {
        SignalWaiter& waiter = *std::exchange(next, IntrusiveList<SignalWaiter>::next(*next));
        if ((waiter.wanted & bit_of(signal)) == 0) continue;
        waiter.received = signal;
        signal_waiters.remove(waiter);
        claimed.push_back(waiter);
      }
      if (claimed.back() != last_claimed) undelivered[signal].fetch_sub(1);
    }
  }
  while (SignalWaiter* waiter = claimed.pop_front()) waiter->parker.signal();
}

Deadline deliver_new_signals() noexcept {
  if (has_new_signal.exchange(false)) deliver();
  return kNever;
}

void install_handlers(SignalSet signals) {
  add_helper_callback(deliver_new_signals);
  const LockGuard guard(signal_lock);
  for (int signal = 1; signal <= kLastSignal; ++signal) {
    if ((signals & ~handled & bit_of(signal)) == 0) continue;
    struct sigaction action{};
    action.sa_handler = on_signal;
    // ThreadSanitizer defers a handler until its thread runs again, which a restarted futex wait never does.
    action.sa_flags = SA_ONSTACK | (kThreadSanitizer ? 0 : SA_RESTART);
    if (sigaction(signal, &action, nullptr) != 0) throw_system_error(errno, "cannot install a signal handler");
    handled |= bit_of(signal);
    accept_signals_in_helper(bit_of(signal));
  }
}

// Counts a signal that is blocked and pending: one sent to this very thread, or one that the helper has yet to see.
void collect_pending(SignalSet signals) noexcept {
  const timespec no_wait{};
  const long signal = system_call(SYS_rt_sigtimedwait, &signals, nullptr, &no_wait, sizeof signals);
  if (signal > 0) undelivered[signal].fetch_add(1);
}

bool try_withdraw(SignalWaiter& waiter) noexcept {
  const LockGuard guard(signal_lock);
  if (waiter.received != 0) return false;
  signal_waiters.remove(waiter);
  return true;
}

std::optional<int> wait_for_any_of(SignalSet signals, Deadline deadline) {
  yield_if_slice_is_over();
  throw_if_forked_child();
  install_handlers(signals);
  SignalWaiter self;
  self.wanted = signals;
  collect_pending(signals);
  {
    const LockGuard guard(signal_lock);
    signal_waiters.push_back(self);
  }
  deliver();
  const Wait wait{.reason = WaitReason::kSignal, .deadline = deadline};
  if (!in_time(self.parker.park(wait, [&] { return try_withdraw(self); }))) return std::nullopt;
  return self.received;
}

}  // namespace
}  // namespace detail

std::optional<int> wait_for_signal_until(std::initializer_list<int> signals, Deadline deadline) {
  return detail::wait_for_any_of(detail::checked_set(signals), deadline);
}

int wait_for_signal(std::initializer_list<int> signals) { return *wait_for_signal_until(signals, kNever); }

}  // namespace bobbin
