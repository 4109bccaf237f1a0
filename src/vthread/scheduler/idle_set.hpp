#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"

// Which of a scheduler's carriers sleep, and whom to wake when a thread becomes ready.
//
// A thread in the injection queue has no carrier of its own to run it, so whoever makes that queue non-empty wakes one.
// It pushes and then looks for a sleeper; a carrier adds itself here and then looks at the queue a last time. All four
// steps are sequentially consistent, so one of the two sees the other.
//
// A thread in a carrier's own queue will be run by that carrier, and a thief only makes it sooner. So there is at most
// one searching carrier, which naps and looks again for as long as threads come. While there is one, making a thread
// ready wakes nobody. A call for one can be lost in a race, which delays a theft until the watchdog's next tick.
//
// The shortage is how many fewer carriers are available, that is neither stuck nor on standby, than the scheduler was
// given. A spare is woken only while there is a shortage and no carrier sleeps, and stands down when it is negative.

namespace bobbin::detail {

/// A carrier, as the idle set knows it.
class Sleeper : public ListNode<Sleeper> {
 public:
  /// Ends its present sleep, or the next.
  virtual void interrupt() noexcept = 0;

  bool is_called_to_search = false;  // for the set, under its lock

 protected:
  Sleeper() = default;
  ~Sleeper() = default;
};

/// Thread-safe.
class alignas(kCacheLine) IdleSet {
 public:
  enum class Wake : std::uint8_t { kByItself, kToRun, kToSearch };

  /// The watchdog is woken when a spare has to be started, unless it is the one that finds so.
  enum class Caller : bool { kAny, kWatchdog };

  /// For a thread that has been put in the injection queue.
  void wake_one(Caller caller = Caller::kAny) noexcept {
    if (spinners_.load() == 0 && can_wake()) wake(Wake::kToRun, caller);
  }

  /// For a thread that waits in a carrier's queue.
  void call_searcher(Caller caller = Caller::kAny) noexcept {
    if (!has_searcher_.load() && can_wake()) wake(Wake::kToSearch, caller);
  }

  [[nodiscard]] bool try_become_searcher() noexcept { return !has_searcher_.load() && !has_searcher_.exchange(true); }
  void resign_as_searcher() noexcept { has_searcher_.store(false); }

  /// A carrier that spins on the injection queue counts as looking at it a last time once it has stopped.
  void add_spinner(int change) noexcept { spinners_.fetch_add(change); }

  void add_sleeper(Sleeper& carrier) noexcept;
  [[nodiscard]] Wake remove_sleeper(Sleeper& carrier) noexcept;

  /// For a spare that has added itself to the shortage. Whoever wakes it takes it out again.
  void add_standby(Sleeper& spare) noexcept;
  [[nodiscard]] Wake remove_standby(Sleeper& spare) noexcept;

  [[nodiscard]] int shortage() const noexcept { return shortage_.load(); }
  void add_to_shortage(int change) noexcept { shortage_.fetch_add(change); }

  /// If there are too many carriers, adds the calling spare to the shortage and returns true.
  [[nodiscard]] bool try_shed_spare() noexcept {
    for (int seen = shortage(); seen < 0;) {
      if (shortage_.compare_exchange_weak(seen, seen + 1)) return true;
    }
    return false;
  }

  /// For the watchdog, which alone starts spares: whether one was to be woken and there was none. Until the request is
  /// cleared, nobody makes it again.
  [[nodiscard]] bool wants_spare() const noexcept { return wants_spare_.load(); }
  void clear_request_for_spare() noexcept { wants_spare_.store(false); }

 private:
  [[nodiscard]] bool can_wake() const noexcept { return has_sleepers_.load() || (shortage() > 0 && !wants_spare()); }
  void wake(Wake purpose, Caller caller) noexcept;
  [[nodiscard]] Wake remove(IntrusiveList<Sleeper>& list, Sleeper& carrier) noexcept BOBBIN_REQUIRES(lock_);

  // Busy carriers read these.
  std::atomic<bool> has_searcher_{false};
  std::atomic<bool> has_sleepers_{false};  // written under the lock
  std::atomic<bool> wants_spare_{false};
  std::atomic<int> shortage_{0};

  alignas(kCacheLine) Lock lock_;
  std::atomic<int> spinners_{0};
  IntrusiveList<Sleeper> sleepers_ BOBBIN_GUARDED_BY(lock_);  // the latest first, since its caches are warm
  IntrusiveList<Sleeper> standby_ BOBBIN_GUARDED_BY(lock_);   // likewise, and so that a surplus ends
};

}  // namespace bobbin::detail
