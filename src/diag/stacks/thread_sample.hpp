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
  std::uintptr_t futex_word = 0;    // that it waits for without a time limit
  bool futex_is_like_lock = false;  // it has the value of a lock that is held and has waiters
  bool takes_signal = false;        // kSampleSignal
  StackImage stack;                 // empty if it could not be had
};

/// Every thread of the process but the caller.
[[nodiscard]] std::vector<pid_t> other_platform_threads();

/// Empty if the thread has ended.
[[nodiscard]] std::string read_kernel_name(pid_t thread);

/// What the kernel says, which the thread does not notice. It has a stack only if it is blocked, and stays so
/// meanwhile. `scratch` is room for kLargestImage.
[[nodiscard]] ThreadSample look_at_thread(pid_t thread, std::span<std::uintptr_t> scratch);

/// Whether it is safe to have a timer raise kSampleSignal on the thread again and again. If that blocks the signal, it
/// would stay pending, and end its next sigwait() or ppoll(). The kernel shows the mask of such a call in place of the
/// thread's own, so false may also mean that it is not known yet. It may pause for a millisecond.
[[nodiscard]] bool is_known_to_take_signal(pid_t thread);

/// One sample for each of `threads`, which do not include the caller. A blocked thread is read from outside and notices
/// nothing. A running one is interrupted, which takes a tick of the kernel's clock and is given up after five seconds.
[[nodiscard]] std::vector<ThreadSample> sample_threads(const std::vector<pid_t>& threads);

}  // namespace bobbin::detail
