#pragma once

#include <cstdint>

// A task on a platform thread waits in its parker and not in the call that it made, so the kernel cannot end that call
// with EINTR. The hooks do: a handler interrupts the parker, and bumps a count that the call checks before it waits.

namespace bobbin::detail {

/// Whether a call goes on after a handler that was installed with SA_RESTART, as signal(7) lists.
enum class Restarts : bool { kNever, kWithFlag };

/// Sees the handlers that run on the calling thread from now on. On a virtual thread it sees none: a signal that
/// reaches a carrier is not meant for whichever thread is there.
class SignalWatch {
 public:
  SignalWatch() noexcept;

  [[nodiscard]] bool ends_call(Restarts restarts) const noexcept;

  /// Restarts the call, so that the handlers so far do not end it once it has made progress.
  void forget_unless_call_ends(Restarts restarts) noexcept {
    if (const SignalWatch from_now; !ends_call(restarts)) *this = from_now;
  }

 private:
  std::uint32_t handlers_;
  std::uint32_t handlers_without_restart_;
};

/// For the start of a handler.
void note_signal(int number) noexcept;

}  // namespace bobbin::detail
