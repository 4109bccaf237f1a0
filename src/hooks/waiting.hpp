#pragma once

#include <cerrno>
#include <chrono>
#include <memory>

#include <bobbin/base/detail/function_ref.hpp>

#include "hooks/caller.hpp"
#include "hooks/expiry.hpp"
#include "hooks/threads/signal_watch.hpp"
#include "reactor/watchlist.hpp"

// The waits of a task inside a hook. They go by real time, and return 0 if the caller should re-check, ETIMEDOUT, or
// under OnStop::kReturn ECANCELED for a stop request. What a stop then does to the call is for the caller to decide.

namespace bobbin::detail {

/// For a wait that no library expects to fail, such as a sleep. A stop request ends it only under CancellableCalls.
[[nodiscard]] inline OnStop on_stop_if_cancellable() noexcept {
  return current_context().has_cancellable_calls ? OnStop::kReturn : OnStop::kKeepWaiting;
}

/// For a call that is to fail because its task has been stopped: notes the cut, and returns `error`. From the second
/// time on it first pauses for a millisecond, so that code which retries blindly does not spin.
[[nodiscard]] int cut_call(int error = ECANCELED) noexcept;

/// Lets others run if the thread has used up its time slice. It runs no deferred stage: the caller may hold any lock.
inline void share_carrier() noexcept {
  if (const ThreadContext* context = own_context(); context != nullptr && should_yield(*context)) [[unlikely]] {
    if (is_vfork_child()) return;
    current_parker().yield();
  }
}

/// For an attempt at a lock that has failed with `error`, which it returns. It may yield, since a loop of attempts
/// would otherwise keep the lock's holder from running on this carrier.
inline int after_failed_attempt(Caller caller, int error) noexcept {
  if (error != 0 && caller.is_task()) share_carrier();
  return error;
}

/// Waits for nothing but the deadline.
[[nodiscard]] int park_until(WaitReason reason, Deadline deadline, OnStop on_stop) noexcept;

/// When to poll next for something that sends no wake-up: after an eighth of the time since `start`, within the bounds.
[[nodiscard]] Deadline next_poll_time(Deadline start, std::chrono::nanoseconds shortest,
                                      std::chrono::nanoseconds longest) noexcept;

/// The pauses between such polls, of up to 20 ms.
class PollBackoff {
 public:
  explicit PollBackoff(WaitReason reason) noexcept : reason_(reason) {}

  [[nodiscard]] int wait(Deadline deadline, OnStop on_stop) noexcept;

 private:
  WaitReason reason_;
  Deadline start_ = kNever;
};

/// A wait for descriptors. Where a limit keeps epoll from watching one, it polls instead.
class ReadinessWait {
 public:
  ReadinessWait(WaitReason reason, std::size_t descriptors) noexcept;

  void add(const Descriptor& descriptor, std::uint32_t events,
           Registration registration = Registration::kRenewed) noexcept {
    if (reason_ == WaitReason::kReadable || reason_ == WaitReason::kWritable)
      object_ = descriptor_as_object(descriptor.number());
    if (watchlist_ && watchlist_->add(descriptor, events, registration) != 0) watchlist_.reset();
  }

  void renew() noexcept {
    if (watchlist_ && watchlist_->renew() != 0) watchlist_.reset();
  }

  /// `is_recheck` is as in Wait.
  [[nodiscard]] int wait(Deadline deadline, OnStop on_stop, bool is_recheck = false) noexcept;

 private:
  WaitReason reason_;
  const void* object_ = nullptr;
  std::unique_ptr<Watchlist> watchlist_;
  PollBackoff backoff_;
};

}  // namespace bobbin::detail
