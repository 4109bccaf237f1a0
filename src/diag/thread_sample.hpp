#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "diag/stack_image.hpp"

namespace bobbin::detail {

/// What the kernel, or the thread itself, says of a platform thread.
struct ThreadSample {
  enum class Activity : std::uint8_t { kGone, kRunning, kBlocked };

  Activity activity = Activity::kGone;
  std::string name;
  std::uint64_t sleeps = 0;      // how often it has blocked
  std::uintptr_t lock_word = 0;  // the futex that it waits for without a time limit, if that looks like a held lock
  StackImage stack;              // empty if it could not be had
};

/// One sample for each of `threads`, which do not include the caller. A blocked thread is read from outside and notices
/// nothing. A running one is interrupted, which takes a tick of the kernel's clock and is given up after five seconds.
[[nodiscard]] std::vector<ThreadSample> sample_threads(const std::vector<pid_t>& threads);

}  // namespace bobbin::detail
