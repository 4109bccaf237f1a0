#pragma once

#include <cstdint>

#include <bobbin/base/time.hpp>

// The helper thread handles what no carrier does: timers and descriptors of threads that are not parked on a carrier,
// signals, and wake-ups that a signal handler has asked for. It starts on first use, and runs none of the program's
// code but signal handlers.

namespace bobbin::detail {

/// The helper calls this each time it wakes. It must not block. Returns when it is next due.
using HelperCallback = Deadline (*)() noexcept;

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

/// Does nothing if `callback` has been added already.
void add_helper_callback(HelperCallback callback);

/// `sleep` is never destroyed. Called once.
void set_helper_sleep(HelperSleep& sleep);

/// Makes the helper run its callbacks again, starting after this call. Safe in a signal handler.
void wake_helper() noexcept;

/// Unblocks `signals`, a kernel signal mask, on the helper, but only while it sleeps and so holds no lock.
void accept_signals_in_helper(std::uint64_t signals) noexcept;

[[nodiscard]] bool is_helper_thread() noexcept;

}  // namespace bobbin::detail
