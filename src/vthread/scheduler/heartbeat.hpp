#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/time.hpp>

#include "base/platform.hpp"

namespace bobbin::detail {

class ThreadControl;

/// The state that a carrier and the watchdog share. A stale value only delays the watchdog's decision, so the atomics
/// are relaxed, except for those by which it decides to become dormant.
class alignas(kCacheLine) Heartbeat {
 public:
  /// What the carrier has to act on when it next chooses a thread.
  enum Flag : std::uint8_t {
    kPoll = 1,         // read the clock, and poll the timers and the descriptors
    kSkipHandOff = 2,  // take the next thread from the queue, and not by a hand-off
    kStuck = 4,        // it is counted in the shortage; whoever clears this flag subtracts it again
  };

  // For the carrier.

  /// Counts a choice of the next thread, even one that finds none. Returns whether any flag is set.
  [[nodiscard]] bool count_switch() noexcept {
    switches_.store(switches() + 1, std::memory_order_relaxed);
    return flags_.load(std::memory_order_relaxed) != 0;
  }

  /// Called as an announced blocking call begins and as it ends, so the sequence number is odd during one.
  void advance_call_sequence() noexcept { call_sequence_.store(call_sequence() + 1, std::memory_order_relaxed); }

  /// The carrier clears this before `thread` leaves the registry, so a reader that holds its locks may use the thread.
  void set_running(ThreadControl* thread) noexcept { running_.store(thread, std::memory_order_relaxed); }
  void set_asleep(bool is_asleep) noexcept { is_asleep_.store(is_asleep); }

  // For any thread.

  [[nodiscard]] std::uint64_t switches() const noexcept { return switches_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t call_sequence() const noexcept { return call_sequence_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_in_call() const noexcept { return call_sequence() % 2 != 0; }
  [[nodiscard]] ThreadControl* running() const noexcept { return running_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_asleep() const noexcept { return is_asleep_.load(); }

  [[nodiscard]] bool has(unsigned flags) const noexcept { return (flags_.load() & flags) != 0; }

  /// These set and clear flags, and return whether that changed any.
  bool raise(unsigned flags) noexcept { return (flags_.fetch_or(static_cast<std::uint8_t>(flags)) & flags) != flags; }
  bool lower(unsigned flags) noexcept {
    return has(flags) && (flags_.fetch_and(static_cast<std::uint8_t>(~flags)) & flags) != 0;
  }

  // The watchdog writes these, for reports.

  /// Since when one thread has held the carrier, or kNever.
  std::atomic<Deadline> held_since{kNever};

  /// Whether that has lasted 20 ms, other than in an announced call.
  std::atomic<bool> is_stalled{false};

 private:
  std::atomic<std::uint8_t> flags_{0};
  std::atomic<bool> is_asleep_{false};
  std::atomic<std::uint32_t> call_sequence_{0};
  std::atomic<std::uint64_t> switches_{0};
  std::atomic<ThreadControl*> running_{nullptr};
};

}  // namespace bobbin::detail
