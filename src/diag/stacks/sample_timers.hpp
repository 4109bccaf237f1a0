#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>

#include <bobbin/base/detail/immovable.hpp>

#include "diag/stacks/stack_image.hpp"

// A running thread has to copy its own stack, in a signal handler. Sending the signal was rejected: the thread may
// enter a call just before it arrives, and many calls then fail with EINTR whatever SA_RESTART says. Instead a timer on
// the thread's CPU clock raises it. That expires only while the thread runs, and a kernel with
// CONFIG_POSIX_CPU_TIMERS_TASK_WORK acts on it only as the thread returns to user space, so no call is cut short.

namespace bobbin::detail {

/// Timers on the CPU clocks of platform threads. While any such object lives, bobbin handles kSampleSignal, and passes
/// signals from other senders to the program's handler.
class SampleTimers : Immovable {
 public:
  /// One for each profile, and one for an Interrupter.
  static constexpr std::size_t kMostAtOnce = 5;

  class Receiver {
   public:
    /// Runs in a signal handler, on the thread whose timer has expired `expiries` times since the last call.
    virtual void on_sample(const Registers& registers, unsigned expiries) noexcept = 0;

   protected:
    ~Receiver() = default;
  };

  explicit SampleTimers(Receiver& receiver) noexcept;

  /// Returns once no thread is in the receiver.
  ~SampleTimers();

  /// Expires when `thread` has run for `first`, and then for each `interval` unless that is zero. The kernel checks
  /// only at its clock ticks. Returns false if the timer cannot be made, as for a thread that has ended.
  bool start(pid_t thread, std::chrono::nanoseconds first, std::chrono::nanoseconds interval);

  void stop(pid_t thread) noexcept;

  struct Channel;

 private:
  Channel* channel_ = nullptr;
  std::map<pid_t, int> timers_;
};

}  // namespace bobbin::detail
