#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "diag/stacks/stack_image.hpp"

namespace bobbin::detail {

/// What the kernel, or the thread itself, says of a platform thread.
struct ThreadSample {
  enum class Activity : std::uint8_t { kGone, kRunning, kBlocked };

  Activity activity = Activity::kGone;
  std::string name;
  std::uint64_t sleeps = 0;         // how often it has blocked
  std::uintptr_t futex_word = 0;    // the futex that it waits on without a time limit, or 0
  bool futex_is_like_lock = false;  // it has the value of a lock that is held and has waiters
  bool takes_signal = false;        // kSampleSignal
  StackImage stack;                 // empty if it could not be had
};

/// Every thread of the process but the caller.
[[nodiscard]] std::vector<pid_t> other_platform_threads();

/// Empty if the thread has ended.
[[nodiscard]] std::string read_kernel_name(pid_t thread);

/// Reads the thread through /proc, without disturbing it. The sample has a stack only if the thread stays blocked
/// meanwhile. `scratch` is room for kLargestImage.
[[nodiscard]] ThreadSample inspect_thread(pid_t thread, std::span<std::uintptr_t> scratch);

/// Whether a periodic timer may safely raise kSampleSignal on the thread. If the thread blocks the signal, it would
/// stay pending and end the next sigwait() or ppoll(). During such a call the kernel shows the call's mask and not the
/// thread's own, so false may also mean "not known yet". It may pause for a millisecond.
[[nodiscard]] bool is_known_to_take_signal(pid_t thread);

/// One sample for each of `threads`, which do not include the caller. A blocked thread is read from outside and notices
/// nothing. A running one is interrupted, which takes a tick of the kernel's clock and is given up after five seconds.
[[nodiscard]] std::vector<ThreadSample> sample_threads(const std::vector<pid_t>& threads);

}  // namespace bobbin::detail
