#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <span>

#include <bobbin/base/errors.hpp>
#include <bobbin/sync/detail/queue_core.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"

// A thread that waits on queues has one QueueWaiter, and one WaiterLink in the list of waiters of each queue, as Go's
// select has. Both are on its stack. Another thread claims it by removing a link under that queue's lock; if the waiter
// has several links, an atomic flag picks the first claim. So a waiter that has unlinked itself everywhere knows for
// certain whether a signal is coming.

namespace bobbin::detail {

using WaiterList = IntrusiveList<WaiterLink>;

struct WaiterLink : ListNode<WaiterLink> {
  /// The caller holds `guard`, which guards `target`.
  void link(QueueWaiter& owner, Lock& guard, WaiterList& target, QueueEnd end) noexcept {
    waiter = &owner;
    lock = &guard;
    list = &target;
    end == QueueEnd::kBack ? target.push_back(*this) : target.push_front(*this);
  }

  void unlink() noexcept {
    if (lock == nullptr) return;
    const LockGuard guard(*lock);
    if (list != nullptr) list->remove(*this);
  }

  QueueWaiter* waiter = nullptr;
  Lock* lock = nullptr;        // null if it was never linked
  WaiterList* list = nullptr;  // guarded by `lock`; null once a waker has removed it
};

class QueueWaiter : public ListNode<QueueWaiter> {
 public:
  enum class Outcome : std::uint8_t { kTryAgain, kServed, kClosed };

  /// A waiter on one queue, which uses `only_link`.
  QueueWaiter() : QueueWaiter(std::span(&only_link, 1)) {}

  /// With a link for each queue.
  explicit QueueWaiter(std::span<WaiterLink> links) : links_(links), open_queues_(links.size()) {
    throw_if_forked_child();
  }

  /// Removes links from the front of `list` until it has claimed a waiter, which the caller must signal().
  [[nodiscard]] static QueueWaiter* claim_first(WaiterList& list) noexcept {
    while (WaiterLink* link = list.pop_front()) {
      link->list = nullptr;
      if (link->waiter->try_claim_by(*link)) return link->waiter;
    }
    return nullptr;
  }

  /// Notes that one of its queues is closed and drained. Returns whether that was the last, so that no item can come.
  [[nodiscard]] bool note_queue_closed() noexcept {
    // Acq_rel: the last closer passes on, with its signal, what the others wrote before they closed.
    if (open_queues_.fetch_sub(1, std::memory_order_acq_rel) != 1) return false;
    outcome = Outcome::kClosed;
    return true;
  }

  void signal() noexcept { parker_.signal(); }

  /// Parks, and then unlinks itself from every queue.
  [[nodiscard]] WaitResult wait(const void* object, Deadline deadline) noexcept {
    bool is_unlinked = false;
    const WaitResult result = parker_.park({.reason = WaitReason::kQueue, .object = object, .deadline = deadline}, [&] {
      for (WaiterLink& link : links_) link.unlink();
      is_unlinked = true;
      return claimed_by == nullptr;
    });
    for (WaiterLink& link : links_) {
      if (!is_unlinked && &link != claimed_by) link.unlink();
    }
    return result;
  }

  WaiterLink only_link;
  QueueOffer offer;  // a putter's, set before it is linked

  // Set by the thread that claims it, and carried by the signal.
  const WaiterLink* claimed_by = nullptr;
  Outcome outcome = Outcome::kTryAgain;
  QueueItem* item = nullptr;  // for a taker
  std::exception_ptr error;   // for a putter whose object's move threw

 private:
  [[nodiscard]] bool try_claim_by(const WaiterLink& link) noexcept {
    // Relaxed: it only picks a winner. The queue's lock and the signal carry the data.
    if (links_.size() > 1 && claimed_.exchange(true, std::memory_order_relaxed)) return false;
    claimed_by = &link;
    return true;
  }

  Parker& parker_ = current_parker();
  std::span<WaiterLink> links_;
  std::atomic<std::size_t> open_queues_;
  std::atomic<bool> claimed_{false};
};

/// Signals its waiters when it is destroyed. Declare it before the LockGuard: a woken thread may destroy the queue, and
/// with it the lock.
class ClaimedWaiters : Immovable {
 public:
  ClaimedWaiters() = default;
  ~ClaimedWaiters() {
    while (QueueWaiter* waiter = waiters_.pop_front()) waiter->signal();
  }

  void add(QueueWaiter& waiter) noexcept { waiters_.push_back(waiter); }

  /// Empties a list of a closed queue, and claims the waiters that have no other queue left.
  void close(WaiterList& list) noexcept {
    while (WaiterLink* link = list.pop_front()) {
      link->list = nullptr;
      QueueWaiter& waiter = *link->waiter;
      if (!waiter.note_queue_closed()) continue;
      waiter.claimed_by = link;
      add(waiter);
    }
  }

 private:
  IntrusiveList<QueueWaiter> waiters_;
};

[[noreturn]] inline void throw_take_timed_out() { throw Timeout("no item arrived in the queue before the deadline"); }

}  // namespace bobbin::detail
