#pragma once

#include <initializer_list>
#include <optional>

#include <bobbin/base/time.hpp>

namespace bobbin {

/// Waits until the process receives one of `signals`, and returns its number. Every thread that is waiting for that
/// signal gets it; if none is, it is kept for the next call. It works whatever the threads' signal masks.
///
/// The first call that names a signal replaces its handler for good, so the signal no longer ends the process.
/// Throws Cancelled if it has to wait in a task that is asked to stop. Throws std::invalid_argument for an empty list,
/// a number that is no signal, SIGKILL, SIGSTOP, and the faults SIGSEGV, SIGBUS, SIGFPE and SIGILL.
int wait_for_signal(std::initializer_list<int> signals);

/// wait_for_signal(), but returns nothing if the deadline passes first.
std::optional<int> wait_for_signal_until(std::initializer_list<int> signals, Deadline deadline);

/// A limit of zero installs the handlers without waiting: do that early, and no signal can come too soon.
inline std::optional<int> wait_for_signal_for(std::initializer_list<int> signals, Duration limit) {
  return wait_for_signal_until(signals, deadline_after(limit));
}

}  // namespace bobbin
