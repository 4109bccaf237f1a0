#pragma once

#include <bobbin/base/time.hpp>

namespace bobbin::this_thread {

/// Waits until `deadline`. A virtual thread parks; any other thread sleeps.
/// Throws Cancelled if the calling task has been asked to stop, on entry or meanwhile.
void sleep_until(Deadline deadline);

/// sleep_until(), for `length` from now.
inline void sleep_for(Duration length) { sleep_until(deadline_after(length)); }

/// Lets the threads that are waiting for this carrier run first. A platform thread, or a pinned one, yields to the
/// kernel instead. Ignores stop requests.
void yield() noexcept;

}  // namespace bobbin::this_thread
