#include "hooks/locks/word_lock.hpp"

namespace bobbin::detail {

bool WordLock::lock(WordWait wait) {
  // A holder on another core is usually done sooner than a carrier can be woken.
  constexpr int kSpins = 16;
  for (int spin = 0; spin < kSpins && word_.load(std::memory_order_relaxed) == kHeld; ++spin) cpu_relax();
  if (try_lock_fair()) return true;

  bool has_waited = false;
  bool is_starving = false;  // and so has to clear the flag as it leaves
  Deadline starves_at = kNever;
  for (std::uint32_t seen = word_.load();; seen = word_.load()) {
    if (seen == kStarving && !has_waited) {
      is_starving = await_change(word_, kStarving, wait.at_most(kLongestGiveWay)) == ETIMEDOUT;
      has_waited = true;
      continue;
    }
    if ((seen & ~kStarving) == kFree) {
      if (word_.compare_exchange_strong(seen, kAwaited | (is_starving ? 0 : seen))) return true;
      continue;
    }
    if (has_waited) {
      const Deadline time = real_now();
      starves_at = std::min(starves_at, time + kTimeToStarve);
      is_starving |= time >= starves_at;
    }
    const std::uint32_t awaited = kAwaited | (is_starving ? kStarving : seen & kStarving);
    if (!word_.compare_exchange_strong(seen, awaited)) continue;
    if (await_change(word_, awaited, wait) == ETIMEDOUT) break;
    has_waited = true;
    wait.place = QueueEnd::kFront;  // one that was woken and lost keeps its place
  }
  if (is_starving && word_.fetch_and(~kStarving) == kStarving) wake_waiters(word_, 1);
  return false;
}

}  // namespace bobbin::detail
