#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstddef>
#include <ctime>
#include <memory>
#include <optional>
#include <vector>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "diag/stack_image.hpp"
#include "vthread/scheduler/thread_life.hpp"

// A running thread has to copy its own stack, in a signal handler. Sending the signal was rejected: the thread may
// enter a call just before it arrives, and many calls then fail with EINTR whatever SA_RESTART says. Instead a timer on
// the thread's CPU clock raises it. That expires only while the thread runs, and a kernel with
// CONFIG_POSIX_CPU_TIMERS_TASK_WORK acts on it only as the thread returns to user space, so no call is cut short.

namespace bobbin::detail {

/// Asks some platform threads for their stacks. While it lives it handles kSampleSignal, and passes those that are not
/// its own to the program's handler. A second one waits for the first to end.
class Interrupter : Immovable {
 public:
  explicit Interrupter(const std::vector<pid_t>& threads);
  ~Interrupter();

  /// Nothing until the thread at `index` has run for a tick of the kernel's clock.
  [[nodiscard]] std::optional<StackImage> answer_of(std::size_t index) const;

  struct Request;

 private:
  LockGuard only_one_;
  std::vector<Request> requests_;
};

}  // namespace bobbin::detail
