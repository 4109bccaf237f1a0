#pragma once

#include <cstdint>

#include <bobbin/base/time.hpp>

// The one thread that watches for what no carrier does: timers and descriptors of threads that are not parked on a
// carrier, signals, and wake-ups that a signal handler has asked for. It starts on first use, and runs none of the
// program's code but signal handlers.

namespace bobbin::detail {

/// Something that the helper does each time it wakes, without blocking. Returns when it is next due.
using HelperDuty = Deadline (*)() noexcept;

/// How the helper sleeps once it has descriptors to watch.
class HelperSleep {
 public:
  /// Returns by `deadline` or on interrupt(), and perhaps sooner.
  virtual void sleep_until(Deadline deadline) noexcept = 0;

  /// Handles what the last sleep found.
  virtual void after_sleep() noexcept = 0;

  /// Ends the present sleep, or the next. Safe in a signal handler.
  virtual void interrupt() noexcept = 0;

 protected:
  HelperSleep() = default;
  ~HelperSleep() = default;
};

// These start the helper unless it runs, and throw as start_background_thread() does.

/// Does nothing if the helper has that duty already.
void add_helper_duty(HelperDuty duty);

/// `sleep` is never destroyed. Called once.
void set_helper_sleep(HelperSleep& sleep);

/// Has the helper do its duties again, starting after this call. Safe in a signal handler.
void wake_helper() noexcept;

/// Has the helper take `signals` too, a set as the kernel has it. It does so only while it sleeps, holding no lock.
void accept_signals_in_helper(std::uint64_t signals) noexcept;

[[nodiscard]] bool is_helper_thread() noexcept;

}  // namespace bobbin::detail
