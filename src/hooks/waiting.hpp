#pragma once

#include <chrono>
#include <memory>

#include <bobbin/base/detail/function_ref.hpp>

#include "hooks/caller.hpp"
#include "hooks/expiry.hpp"
#include "hooks/signal_watch.hpp"
#include "reactor/watchlist.hpp"

// The waits of a task inside a hook. They go by real time, and return 0 if the caller should look again, ETIMEDOUT, or
// ECANCELED for a stop request.

namespace bobbin::detail {

/// How long a call that finds its task already stopped waits before it fails, so that code which retries blindly
/// neither spins nor keeps others from the carrier.
inline constexpr std::chrono::milliseconds kShortPause{1};

/// Lets others run if the thread has outstayed its slice. It runs no deferred stage: the caller may hold any lock.
inline void share_carrier() noexcept {
  if (const ThreadContext* context = mounted_context(); context != nullptr && owes_a_yield(*context)) [[unlikely]] {
    if (is_vfork_child()) return;
    current_parker().yield();
  }
}

/// Waits for nothing but the deadline.
[[nodiscard]] int nap(WaitReason reason, Deadline deadline, OnStop on_stop = OnStop::kReturn) noexcept;

/// When to look again at something that announces no change: after an eighth of the time since `start`, within bounds.
[[nodiscard]] Deadline time_to_look_again(Deadline start, std::chrono::nanoseconds shortest,
                                          std::chrono::nanoseconds longest) noexcept;

/// The naps between such looks, of up to 20 ms.
class Pacer {
 public:
  explicit Pacer(WaitReason reason, OnStop on_stop = OnStop::kReturn) noexcept : reason_(reason), on_stop_(on_stop) {}

  [[nodiscard]] int wait(Deadline deadline = kNever) noexcept;

 private:
  WaitReason reason_;
  OnStop on_stop_;
  Deadline start_ = kNever;
};

/// A wait for descriptors. Where a limit keeps epoll from watching one, it backs off instead.
class ReadinessWait {
 public:
  ReadinessWait(WaitReason reason, std::size_t descriptors) noexcept;

  void add(const Descriptor& descriptor, std::uint32_t events) noexcept {
    if (reason_ == WaitReason::kReadable || reason_ == WaitReason::kWritable)
      object_ = descriptor_as_object(descriptor.number());
    if (watchlist_ && !watchlist_->add(descriptor, events)) watchlist_.reset();
  }

  [[nodiscard]] int wait(Deadline deadline = kNever) noexcept;

 private:
  WaitReason reason_;
  const void* object_ = nullptr;
  std::unique_ptr<Watchlist> watchlist_;
  Pacer pacer_;
};

}  // namespace bobbin::detail
