#pragma once

namespace bobbin::soak {

/// From now on the calling thread sleeps around each atomic operation, so that the others overtake it wherever
/// they can. The process aborts if such an operation is on freed memory.
void go_in_slow_motion() noexcept;

}  // namespace bobbin::soak
