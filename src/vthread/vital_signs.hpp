#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>

#include <bobbin/trace/events.hpp>

#include "base/platform.hpp"
#include "vthread/roster.hpp"
#include "vthread/stall.hpp"

namespace bobbin::detail {

enum class Health : std::uint8_t {
  kMoving,
  kSlow,   // one thread has had the carrier since the watchdog's last tick
  kStuck,  // and has run, or blocked it, for 20 ms
};

/// What a carrier and the watchdog tell each other. The atomics are relaxed, since a late value only delays a verdict.
class VitalSigns {
 public:
  // For the carrier.

  void attach(Roster& roster) noexcept;
  void detach(Roster& roster) noexcept;

  /// Counts a choice of the next thread. Returns whether it is time to look at timers and sockets.
  [[nodiscard]] bool take_turn() noexcept {
    const std::uint64_t turns = turns_.load(std::memory_order_relaxed) + 1;
    turns_.store(turns, std::memory_order_relaxed);
    return turns % kTurnsPerLook == 0 || has_tick();
  }

  /// Whether the watchdog has ticked since the last take_tick().
  [[nodiscard]] bool has_tick() const noexcept { return ticked_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool take_tick() noexcept { return has_tick() && ticked_.exchange(false, std::memory_order_relaxed); }

  /// `thread` is a resident, or null. It stays a resident until something else has been set.
  void set_running(ThreadControl* thread) noexcept { running_.store(thread, std::memory_order_relaxed); }
  [[nodiscard]] ThreadControl* running() const noexcept { return running_.load(std::memory_order_relaxed); }

  // For any thread.

  [[nodiscard]] Health health() const noexcept { return health_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::uint64_t turns() const noexcept { return turns_.load(std::memory_order_relaxed); }

  /// Since when one thread has had the carrier, if that is longer than a tick.
  [[nodiscard]] std::optional<Deadline> held_since() const noexcept {
    return health() != Health::kMoving ? std::optional(turn_seen_at_.load(std::memory_order_relaxed)) : std::nullopt;
  }

  /// Of the running thread; 0 while there is none.
  [[nodiscard]] std::uint64_t running_id(Roster& roster) const;

  /// Of the platform thread; 0 while there is none.
  [[nodiscard]] pid_t kernel_id(Roster& roster) const;
  [[nodiscard]] std::chrono::nanoseconds cpu_time(Roster& roster) const;

  // For the watchdog.

  /// Ticks, and ends the slice of a thread that has run since the last tick. Returns a stall once, when it has lasted
  /// for `threshold`.
  [[nodiscard]] std::optional<Stall> examine(Roster& roster, Deadline time, Duration threshold);

  /// Whether the carrier took a turn between the last two examinations.
  [[nodiscard]] bool was_active() const noexcept { return was_active_; }

 private:
  static constexpr std::uint64_t kTurnsPerLook = 64;

  // The platform thread. Under the roster's lock, which keeps it from ending.
  struct Host {
    pid_t id;
    clockid_t cpu_clock;
  };

  enum class Hold : std::uint8_t { kDescheduled, kBusy, kBlocked };

  [[nodiscard]] std::optional<Host> read_host(Roster& roster) const;
  [[nodiscard]] Hold how_held(const Host& host, Duration limit) const;
  [[nodiscard]] std::optional<Event> describe_stall(Roster& roster, Deadline time, bool is_blocked) const;

  alignas(kCacheLine) std::atomic<std::uint64_t> turns_{0};
  std::atomic<ThreadControl*> running_{nullptr};
  std::atomic<bool> ticked_{false};

  alignas(kCacheLine) std::atomic<Health> health_{Health::kMoving};
  std::optional<Host> host_;

  // For the watchdog alone.
  alignas(kCacheLine) std::uint64_t turns_seen_ = 0;
  const ThreadControl* running_seen_ = nullptr;  // only compared: it may have ended
  bool was_active_ = false;
  bool is_reported_ = false;
  std::int64_t slow_ticks_ = 0;
  std::atomic<Deadline> turn_seen_at_{};  // others only read it
  std::chrono::nanoseconds cpu_time_when_slow_{};
};

}  // namespace bobbin::detail
