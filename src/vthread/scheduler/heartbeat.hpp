#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/time.hpp>

#include "base/platform.hpp"

namespace bobbin::detail {

class ThreadControl;

/// What a carrier and the watchdog tell each other. A late value only delays a verdict, so the atomics are relaxed,
/// except for those by which the watchdog decides to lie dormant.
class alignas(kCacheLine) Heartbeat {
 public:
  /// What the carrier is to heed at its next beat.
  enum Flag : std::uint8_t {
    kPoll = 1,        // look at the clock, the timers and the descriptors
    kQueuesTurn = 2,  // take the next thread from the queue, and not straight from the last
    kStuck = 4,       // it has been counted in the shortage; whoever clears this takes it out again
  };

  // For the carrier.

  /// Counts a choice of the next thread. Returns whether a flag is up.
  [[nodiscard]] bool beat() noexcept {
    beats_.store(beats() + 1, std::memory_order_relaxed);
    return flags_.load(std::memory_order_relaxed) != 0;
  }

  /// The count is odd during a call that has been announced.
  void count_call_edge() noexcept { call_edges_.store(call_edges() + 1, std::memory_order_relaxed); }

  /// It is null before `thread` leaves the registry, whose locks therefore keep it alive for a reader.
  void set_running(ThreadControl* thread) noexcept { running_.store(thread, std::memory_order_relaxed); }
  void set_asleep(bool is_asleep) noexcept { is_asleep_.store(is_asleep); }

  // For any thread.

  [[nodiscard]] std::uint64_t beats() const noexcept { return beats_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t call_edges() const noexcept { return call_edges_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_in_call() const noexcept { return call_edges() % 2 != 0; }
  [[nodiscard]] ThreadControl* running() const noexcept { return running_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_asleep() const noexcept { return is_asleep_.load(); }

  [[nodiscard]] bool has(unsigned flags) const noexcept { return (flags_.load() & flags) != 0; }

  /// These return whether they changed any.
  bool raise(unsigned flags) noexcept { return (flags_.fetch_or(static_cast<std::uint8_t>(flags)) & flags) != flags; }
  bool lower(unsigned flags) noexcept {
    return has(flags) && (flags_.fetch_and(static_cast<std::uint8_t>(~flags)) & flags) != 0;
  }

  // The watchdog writes these, for reports.

  /// Since when one thread has had the carrier, or kNever.
  std::atomic<Deadline> held_since{kNever};

  /// Whether it has for 20 ms, other than in a call that it announced.
  std::atomic<bool> is_stalled{false};

 private:
  std::atomic<std::uint8_t> flags_{0};
  std::atomic<bool> is_asleep_{false};
  std::atomic<std::uint32_t> call_edges_{0};
  std::atomic<std::uint64_t> beats_{0};
  std::atomic<ThreadControl*> running_{nullptr};
};

}  // namespace bobbin::detail
