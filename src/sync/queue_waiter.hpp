#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <span>

#include <bobbin/base/errors.hpp>
#include <bobbin/sync/detail/queue_core.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"

// A thread that waits on queues has one QueueWaiter, and a QueuePlace in a line of each. Another thread claims it by
// taking a place out of its line, under that queue's lock; where it has several, an atomic picks the first claim.
// So a waiter that has left every line knows for certain whether a signal is coming.

namespace bobbin::detail {

using QueueLine = IntrusiveList<QueuePlace>;

struct QueuePlace : ListNode<QueuePlace> {
  /// The caller holds `guard`, which guards `target`.
  void enter(QueueWaiter& owner, Lock& guard, QueueLine& target, QueueEnd end) noexcept {
    waiter = &owner;
    lock = &guard;
    line = &target;
    end == QueueEnd::kBack ? target.push_back(*this) : target.push_front(*this);
  }

  void leave() noexcept {
    if (lock == nullptr) return;
    const LockGuard guard(*lock);
    if (line != nullptr) line->remove(*this);
  }

  QueueWaiter* waiter = nullptr;
  Lock* lock = nullptr;       // null if the place was never entered
  QueueLine* line = nullptr;  // guarded by `lock`; null once out of the line
};

class QueueWaiter : public ListNode<QueueWaiter>, public BlockAllocated {
 public:
  enum class Outcome : std::uint8_t { kTryAgain, kServed, kClosed };

  /// A waiter on one queue, which enters only_place().
  QueueWaiter() : places_(&only_place_, 1) { throw_if_forked_child(); }

  explicit QueueWaiter(std::span<QueuePlace> places) : places_(places), open_places_(places.size()) {
    throw_if_forked_child();
  }

  /// Takes places from the front of `line` until it has claimed a waiter, whom the caller must signal().
  [[nodiscard]] static QueueWaiter* claim_first(QueueLine& line) noexcept {
    while (QueuePlace* place = line.pop_front()) {
      place->line = nullptr;
      if (place->waiter->try_claim_at(*place)) return place->waiter;
    }
    return nullptr;
  }

  /// Notes that nothing will come of one place. Returns whether that was the last, so that nobody can claim it now.
  [[nodiscard]] bool close_place() noexcept {
    // Acq_rel: the last closer passes on, with its signal, what the others wrote before they closed.
    if (open_places_.fetch_sub(1, std::memory_order_acq_rel) != 1) return false;
    outcome = Outcome::kClosed;
    return true;
  }

  void signal() noexcept { parker_.signal(); }

  /// Parks, then leaves every line. Returns false at the deadline, and throws Cancelled for a stop.
  [[nodiscard]] bool wait(const void* object, Deadline deadline) {
    const WaitResult result = parker_.park({.reason = WaitReason::kQueue, .object = object, .deadline = deadline});
    if (result != WaitResult::kSignalled) return !try_withdraw(object) || in_time(result);
    for (QueuePlace& place : places_) {
      if (&place != claimed_at) place.leave();
    }
    return true;
  }

  /// Leaves every line. If it has been claimed first, takes the signal and returns false.
  bool try_withdraw(const void* object) noexcept {
    for (QueuePlace& place : places_) place.leave();
    if (claimed_at == nullptr) return true;
    parker_.await_signal({.reason = WaitReason::kQueue, .object = object});
    return false;
  }

  [[nodiscard]] QueuePlace& only_place() noexcept { return only_place_; }

  QueueOffer offer;  // a putter's, set before it enters

  // Set by the thread that claims it, and carried by the signal.
  const QueuePlace* claimed_at = nullptr;
  Outcome outcome = Outcome::kTryAgain;
  QueueItem* item = nullptr;  // for a taker
  std::exception_ptr error;   // for a putter whose object's move threw

 private:
  [[nodiscard]] bool try_claim_at(const QueuePlace& place) noexcept {
    // Relaxed: it only picks a winner. The queue's lock and the signal carry the data.
    if (places_.size() > 1 && claimed_.exchange(true, std::memory_order_relaxed)) return false;
    claimed_at = &place;
    return true;
  }

  Parker& parker_ = current_parker();
  QueuePlace only_place_;
  std::span<QueuePlace> places_;
  std::atomic<std::size_t> open_places_{1};
  std::atomic<bool> claimed_{false};
};

/// Signals its waiters when it ends. Declare it before the LockGuard, since any of them may destroy the queue.
class ClaimedWaiters : Immovable {
 public:
  ClaimedWaiters() = default;
  ~ClaimedWaiters() {
    while (QueueWaiter* waiter = waiters_.pop_front()) waiter->signal();
  }

  void add(QueueWaiter& waiter) noexcept { waiters_.push_back(waiter); }

  /// Empties a line that will never move again, and claims the waiters that have no other.
  void close(QueueLine& line) noexcept {
    while (QueuePlace* place = line.pop_front()) {
      place->line = nullptr;
      QueueWaiter& waiter = *place->waiter;
      if (!waiter.close_place()) continue;
      waiter.claimed_at = place;
      add(waiter);
    }
  }

 private:
  IntrusiveList<QueueWaiter> waiters_;
};

[[noreturn]] inline void throw_take_timed_out() { throw Timeout("no item arrived in the queue before the deadline"); }

}  // namespace bobbin::detail
