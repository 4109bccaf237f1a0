#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <span>

#include <bobbin/base/errors.hpp>
#include <bobbin/sync/detail/queue_core.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"

// A thread that waits on queues has one QueueWaiter, and a QueuePlace in each queue. Whoever claims the waiter first
// decides how the wait ends: another thread, which serves and signals it, or the waiter itself, as it gives up.
// The claim is an atomic and not left to the queue's Mutex, because a waiter may have several queues, and because it
// must be sure that no signal is coming before it can park on that Mutex to leave.

namespace bobbin::detail {

struct QueuePlace : ListNode<QueuePlace> {
  void enter(QueueWaiter& owner, QueueCore& core, IntrusiveList<QueuePlace>& line, QueueEnd end) noexcept {
    waiter = &owner;
    queue = &core;
    list = &line;
    end == QueueEnd::kBack ? line.push_back(*this) : line.push_front(*this);
  }

  QueueWaiter* waiter = nullptr;
  QueueCore* queue = nullptr;                 // null if the place was never entered
  IntrusiveList<QueuePlace>* list = nullptr;  // guarded by the queue's mutex; null once out of the line
};

class QueueWaiter : public ListNode<QueueWaiter>, public BlockAllocated {
 public:
  enum class Outcome : std::uint8_t {
    kFailed,  // the item's move threw: a putter has `error`, and a taker queues again at the front
    kServed,
    kClosed,
  };

  /// Throws Error in a forked child.
  QueueWaiter() { throw_if_forked_child(); }

  /// Removes places from the front of `line` until it has claimed a waiter, which it adds to `claimed`.
  [[nodiscard]] static QueueWaiter* claim_first(IntrusiveList<QueuePlace>& line,
                                                IntrusiveList<QueueWaiter>& claimed) noexcept {
    while (QueuePlace* place = line.pop_front()) {
      if (place->waiter->try_claim_at(*place, claimed)) return place->waiter;
    }
    return nullptr;
  }

  /// Empties the line of a queue that has closed, and claims the waiters that have no open queue left.
  static void claim_for_close(IntrusiveList<QueuePlace>& line, IntrusiveList<QueueWaiter>& claimed) noexcept {
    while (QueuePlace* place = line.pop_front()) {
      place->list = nullptr;
      QueueWaiter& waiter = *place->waiter;
      // Acq_rel: the last closer passes on, with its signal, what the others wrote before they closed.
      if (waiter.open_places.fetch_sub(1, std::memory_order_acq_rel) == 1 && waiter.try_claim_at(*place, claimed)) {
        waiter.outcome = Outcome::kClosed;
      }
    }
  }

  static void signal_all(IntrusiveList<QueueWaiter>& claimed) noexcept {
    while (QueueWaiter* waiter = claimed.pop_front()) waiter->parker_.signal();
  }

  /// Parks, then leaves every line. Returns false at the deadline, and throws Cancelled for a stop.
  [[nodiscard]] bool wait(std::span<QueuePlace> places, const void* object, Deadline deadline) {
    const Wait wait{.reason = WaitReason::kQueue, .object = object, .deadline = deadline};
    WaitResult result = parker_.park(wait);
    if (result != WaitResult::kSignalled && !try_claim()) {
      parker_.await_signal(wait);
      result = WaitResult::kSignalled;
    }
    for (QueuePlace& place : places) {
      if (&place != claimed_at && place.queue != nullptr) leave(place);
    }
    return result == WaitResult::kSignalled || in_time(result);
  }

  // Set by the waiter before it can be seen.
  QueuePlace only_place;   // for a wait on one queue
  void* source = nullptr;  // a putter's object
  std::atomic<std::size_t> open_places{1};

  // Set by the thread that claimed it, and carried by the signal.
  Outcome outcome = Outcome::kFailed;
  const QueuePlace* claimed_at = nullptr;
  QueueItem* item = nullptr;  // for a taker
  std::exception_ptr error;   // for a putter

 private:
  // Relaxed: it only picks a winner. The queue's mutex and the signal carry the data.
  [[nodiscard]] bool try_claim() noexcept { return !claimed_.exchange(true, std::memory_order_relaxed); }

  [[nodiscard]] bool try_claim_at(QueuePlace& place, IntrusiveList<QueueWaiter>& claimed) noexcept {
    place.list = nullptr;
    if (!try_claim()) return false;
    claimed_at = &place;
    claimed.push_back(*this);
    return true;
  }

  static void leave(QueuePlace& place) noexcept {
    place.queue->mutex_.lock();
    if (place.list != nullptr) place.list->remove(place);
    place.queue->mutex_.unlock();
  }

  Parker& parker_ = current_parker();
  std::atomic<bool> claimed_{false};
};

/// Unlike Mutex::lock(), it does not yield a free lock's caller whose slice is over: not every queue call is a wait.
inline void lock_without_yielding(Mutex& mutex) {
  if (!mutex.try_lock()) mutex.lock();
}

[[noreturn]] inline void throw_take_timed_out() { throw Timeout("no item arrived in the queue before the deadline"); }

}  // namespace bobbin::detail
