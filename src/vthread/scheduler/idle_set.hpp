#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"

// Which of a scheduler's carriers sleep, and whom to wake when a thread becomes ready.
//
// A thread in the injection queue has no carrier to run it, so whoever makes that queue non-empty wakes one. The pusher
// pushes and then checks for a sleeper; a carrier adds itself here and then checks the queue a last time. The push
// and that check are under the queue's lock, so one of the two sees the other and no wake-up is lost.
//
// A thread in a carrier's own queue will be run by that carrier, and stealing only makes that sooner. So at most one
// carrier is searching, and it polls the others with a backoff for as long as they run threads. While it does, making a
// thread ready wakes nobody. A race can lose the wake-up of a searcher, which delays a steal until the next tick.
//
// The shortage is the parallelism minus the available carriers, which are those that are neither stuck nor on standby.
// A spare is woken only while the shortage is positive and no carrier sleeps, and goes on standby when it is negative.

namespace bobbin::detail {

/// A carrier, as the idle set knows it.
class Sleeper : public ListNode<Sleeper> {
 public:
  /// Ends its present sleep, or the next.
  virtual void interrupt() noexcept = 0;

  bool is_woken_to_search = false;  // guarded by the IdleSet's lock

 protected:
  Sleeper() = default;
  ~Sleeper() = default;
};

/// Thread-safe.
class alignas(kCacheLine) IdleSet {
 public:
  enum class Wake : std::uint8_t { kByItself, kToRun, kToSearch };

  /// If a spare has to be started, the watchdog is woken, unless it is the caller.
  enum class Caller : bool { kAny, kWatchdog };

  /// Call after putting a thread in the injection queue.
  void wake_one(Caller caller = Caller::kAny) noexcept {
    if (spinners_.load() == 0 && can_wake()) wake(Wake::kToRun, caller);
  }

  /// Call when a thread is left waiting in a carrier's queue.
  void wake_searcher(Caller caller = Caller::kAny) noexcept {
    if (!has_searcher_.load() && can_wake()) wake(Wake::kToSearch, caller);
  }

  [[nodiscard]] bool try_become_searcher() noexcept { return !has_searcher_.load() && !has_searcher_.exchange(true); }
  void resign_as_searcher() noexcept { has_searcher_.store(false); }

  /// While a carrier spins on the injection queue, wake_one() wakes nobody. It re-checks the queue before it sleeps.
  void add_spinner(int change) noexcept { spinners_.fetch_add(change); }

  void add_sleeper(Sleeper& carrier) noexcept;
  [[nodiscard]] Wake remove_sleeper(Sleeper& carrier) noexcept;

  /// For a spare that has added itself to the shortage. Whoever wakes it subtracts it again.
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

  /// For the watchdog, which alone starts spares: whether a spare was needed and none was on standby. While this is
  /// set, further wake-ups do not repeat the request.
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
  IntrusiveList<Sleeper> standby_ BOBBIN_GUARDED_BY(lock_);   // likewise, and so that surplus spares time out
};

}  // namespace bobbin::detail
