#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "base/platform.hpp"
#include "base/system_call.hpp"
#include "reactor/poller.hpp"
#include "vthread/thread_control.hpp"

namespace bobbin::detail {

/// How other platform threads reach a carrier: a stack of woken residents, and in the same word whether it sleeps.
///
///   empty   -> kAsleep              the carrier, before it looks for work a last time and waits on its poller
///   kAsleep -> a thread, or empty   a sender, who then owes one ring of the poller
///   kAsleep -> kCalled              the same, to make the carrier its scheduler's lookout
///   threads -> one more             a sender, leaving kCalled as it is
///   any     -> empty                the carrier
///
/// Once a thread is posted it may run and end, and its scheduler with it. So a sender touches the inbox again only for
/// a ring that it owes, and close() waits for those. Moves to and from kAsleep are sequentially consistent: whoever
/// leaves work elsewhere and then nudges either finds the carrier asleep, or is found by its last look.
class Inbox {
 public:
  /// Throws std::system_error if descriptors run out.
  void open() { poller_.emplace(); }

  void close() noexcept {
    while (rings_.load(std::memory_order_acquire) != rings_owed_) system_call(SYS_sched_yield);
    poller_.reset();
  }

  // For any thread.

  void post(ThreadControl& thread) noexcept {
    std::uintptr_t seen = word_.load(std::memory_order_relaxed);
    do {
      thread.next_ready = threads_in(seen);
    } while (!word_.compare_exchange_weak(seen, reinterpret_cast<std::uintptr_t>(&thread) | (seen & kCalled)));
    if (seen == kAsleep) ring();
  }

  /// These wake the carrier. They return false, having done nothing, if it is awake.
  bool nudge() noexcept { return wake_with(0); }
  [[nodiscard]] bool try_call() noexcept { return wake_with(kCalled); }

  [[nodiscard]] bool is_asleep() const noexcept { return word_.load() == kAsleep; }

  // For the carrier.

  [[nodiscard]] Poller& poller() noexcept { return *poller_; }
  [[nodiscard]] bool has_mail() const noexcept { return word_.load(std::memory_order_relaxed) != 0; }

  /// The posted threads, newest first. Acquire pairs with post().
  [[nodiscard]] ThreadControl* take() noexcept { return threads_in(word_.exchange(0, std::memory_order_acquire)); }

  /// Returns false if there is mail.
  [[nodiscard]] bool try_fall_asleep() noexcept {
    std::uintptr_t empty = 0;
    return word_.compare_exchange_strong(empty, kAsleep);
  }

  struct Awakening {
    ThreadControl* threads;
    bool was_rung;
    bool was_called;
  };

  [[nodiscard]] Awakening wake_up() noexcept {
    const std::uintptr_t seen = word_.exchange(0);
    if (seen != kAsleep) ++rings_owed_;
    return {.threads = threads_in(seen), .was_rung = seen != kAsleep, .was_called = (seen & kCalled) != 0};
  }

 private:
  static constexpr std::uintptr_t kAsleep = 1;
  static constexpr std::uintptr_t kCalled = 2;

  static ThreadControl* threads_in(std::uintptr_t word) noexcept {
    return reinterpret_cast<ThreadControl*>(word & ~(kAsleep | kCalled));
  }

  bool wake_with(std::uintptr_t word) noexcept {
    std::uintptr_t asleep = kAsleep;
    if (!is_asleep() || !word_.compare_exchange_strong(asleep, word)) return false;
    ring();
    return true;
  }

  void ring() noexcept {
    poller_->interrupt();
    rings_.fetch_add(1, std::memory_order_release);  // lets close() go ahead
  }

  alignas(kCacheLine) std::atomic<std::uintptr_t> word_{0};
  std::atomic<std::uint64_t> rings_{0};
  alignas(kCacheLine) std::uint64_t rings_owed_ = 0;
  std::optional<Poller> poller_;
};

}  // namespace bobbin::detail
