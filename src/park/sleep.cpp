#include <bobbin/park/sleep.hpp>

#include "park/parker.hpp"

namespace bobbin::this_thread {

void sleep_until(Deadline deadline) {
  detail::yield_if_slice_is_over();
  detail::in_time(detail::current_parker().park({.reason = detail::WaitReason::kSleep, .deadline = deadline}));
}

void yield() noexcept { detail::current_parker().yield(); }

}  // namespace bobbin::this_thread
