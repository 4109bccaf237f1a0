#include <algorithm>

#include <bobbin/sync/latch.hpp>

#include "park/wait_queue.hpp"
#include "sync/checked_count.hpp"

namespace bobbin {
namespace {

// The word is the count above one flag, which a thread sets under the queue's lock before it waits.
constexpr std::uint64_t kAwaited = 1;
constexpr unsigned kCountShift = 1;

}  // namespace

Latch::Latch(std::ptrdiff_t count) : word_(detail::checked_count(count, "a Latch's count") << kCountShift) {}

void Latch::count_down(std::ptrdiff_t steps) {
  const std::uint64_t wanted = detail::checked_count(steps, "the steps to count down") << kCountShift;
  std::uint64_t seen = word_.load(std::memory_order_relaxed);
  std::uint64_t next = 0;
  do {
    if ((seen & ~kAwaited) == 0) return;
    next = seen - std::min(wanted, seen & ~kAwaited);
    // Release pairs with count(); each step extends the release sequence of those before it.
  } while (!word_.compare_exchange_weak(seen, next, std::memory_order_release, std::memory_order_relaxed));
  if (next == kAwaited) detail::wake_all(this);  // uses only the address: the latch may be gone
}

bool Latch::wait_until(Deadline deadline) const {
  detail::yield_if_slice_is_over();
  const detail::Wait wait{.reason = detail::WaitReason::kLatch, .object = this, .deadline = deadline};
  const auto must_wait = [this] { return word_.fetch_or(kAwaited, std::memory_order_relaxed) >> kCountShift != 0; };
  while (!try_wait()) {
    const detail::WaitResult result = wait_in_queue(wait, must_wait);
    // The count reaches zero before the wake-up, so a stop that follows from it may get here first.
    if (result != detail::WaitResult::kSignalled && !try_wait()) return in_time(result);
  }
  return true;
}

std::ptrdiff_t Latch::count() const noexcept {
  return static_cast<std::ptrdiff_t>(word_.load(std::memory_order_acquire) >> kCountShift);
}

}  // namespace bobbin
