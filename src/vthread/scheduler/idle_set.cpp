#include "vthread/scheduler/idle_set.hpp"

#include <utility>

#include "vthread/scheduler/watchdog_waker.hpp"

namespace bobbin::detail {

void IdleSet::wake(Wake purpose, Caller caller) noexcept {
  const bool searches = purpose == Wake::kToSearch;
  Sleeper* carrier = nullptr;
  {
    const LockGuard guard(lock_);
    const bool needs_spare = sleepers_.empty();
    if (needs_spare && shortage() <= 0) return;
    IntrusiveList<Sleeper>& list = needs_spare ? standby_ : sleepers_;
    if (list.empty()) {
      wants_spare_.store(true);
    } else if (searches && !try_become_searcher()) {
      return;
    } else {
      carrier = list.pop_front();
      carrier->is_woken_to_search = searches;
      if (needs_spare) add_to_shortage(-1);
      if (!needs_spare && sleepers_.empty()) has_sleepers_.store(false);
    }
  }
  if (carrier != nullptr) carrier->interrupt();
  if (carrier == nullptr && caller != Caller::kWatchdog) wake_watchdog(WatchdogSleep::kShortTick);
}

IdleSet::Wake IdleSet::remove(IntrusiveList<Sleeper>& list, Sleeper& carrier) noexcept {
  if (!list.contains(carrier)) return std::exchange(carrier.is_woken_to_search, false) ? Wake::kToSearch : Wake::kToRun;
  list.remove(carrier);
  return Wake::kByItself;
}

void IdleSet::add_sleeper(Sleeper& carrier) noexcept {
  const LockGuard guard(lock_);
  if (sleepers_.empty()) has_sleepers_.store(true);
  sleepers_.push_front(carrier);
}

IdleSet::Wake IdleSet::remove_sleeper(Sleeper& carrier) noexcept {
  const LockGuard guard(lock_);
  const Wake wake = remove(sleepers_, carrier);
  if (wake == Wake::kByItself && sleepers_.empty()) has_sleepers_.store(false);
  return wake;
}

void IdleSet::add_standby(Sleeper& spare) noexcept {
  const LockGuard guard(lock_);
  standby_.push_front(spare);
  wants_spare_.store(false);
}

IdleSet::Wake IdleSet::remove_standby(Sleeper& spare) noexcept {
  const LockGuard guard(lock_);
  return remove(standby_, spare);
}

}  // namespace bobbin::detail
