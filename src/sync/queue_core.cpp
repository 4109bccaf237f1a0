// A waker also completes the waiter's operation: a put gives its item to the first taker, and a take moves the first
// putter's item in. So a woken thread has nothing to compete for, and need not touch the queue again.
//
// A put may move its object only if it succeeds, and that move is the user's code, which must not run under the lock.
// So it first claims a taker or reserves a slot, and then moves. If the move throws, the claimed taker, or a putter
// that waits for the slot, is woken to try again.

#include <bobbin/sync/detail/queue_core.hpp>

#include "base/caught_failure.hpp"
#include "sync/queue_waiter.hpp"
#include "task/thread_context.hpp"
#include "trace/observation.hpp"

namespace bobbin::detail {
namespace {

using Outcome = QueueWaiter::Outcome;

void serve_taker(QueueWaiter& taker, QueueOffer offer) {
  try {
    taker.item = &offer.item();
  } catch (...) {
    taker.signal();
    throw;
  }
  taker.outcome = Outcome::kServed;
  taker.signal();
}

void observe(const QueueCore& queue, QueueUse use) noexcept {
  if (observation.follows_queues.load(std::memory_order_relaxed) && current_context().is_virtual) [[unlikely]] {
    note_queue_use(&queue, current_context().id, use);
  }
}

}  // namespace

QueueCore::~QueueCore() {
  if (observation.follows_queues.load(std::memory_order_relaxed)) forget_queue(this);
}

bool QueueCore::put(QueueOffer offer, WaitLimit limit) {
  observe(*this, QueueUse::kPut);
  if (limit) yield_if_slice_is_over();
  for (QueueEnd end = QueueEnd::kBack;; end = QueueEnd::kFront) {
    LockGuard guard(lock_);
    if (closed_) return false;
    if (QueueWaiter* taker = QueueWaiter::claim_first(takers_)) {
      guard.unlock();
      serve_taker(*taker, offer);
      return true;
    }
    if (has_room()) {
      occupy_slot(offer);
      guard.unlock();
      fill_reserved_slot(offer);
      return true;
    }
    if (!limit) return false;
    QueueWaiter self;
    self.offer = offer;
    self.only_link.link(self, lock_, putters_, end);
    guard.unlock();
    if (!in_time(self.wait(this, *limit))) return false;
    if (self.error) std::rethrow_exception(self.error);
    if (self.outcome != Outcome::kTryAgain) return self.outcome == Outcome::kServed;
  }
}

QueueItem* QueueCore::take(WaitLimit limit) {
  if (limit) observe(*this, QueueUse::kTake);
  if (limit) yield_if_slice_is_over();
  for (QueueEnd end = QueueEnd::kBack;; end = QueueEnd::kFront) {
    LockGuard guard(lock_);
    QueueItem* item = items_.pop_front();
    if (item != nullptr) {
      --size_;
      if (putters_.empty() || !has_room()) return item;
    }
    if (QueueWaiter* putter = QueueWaiter::claim_first(putters_)) {
      if (item != nullptr) occupy_slot(putter->offer);
      guard.unlock();
      if (QueueItem* taken = serve_putter(*putter, item)) return taken;
      continue;
    }
    if (is_finished() || !limit) return nullptr;
    QueueWaiter self;
    self.only_link.link(self, lock_, takers_, end);
    guard.unlock();
    if (!in_time(self.wait(this, *limit))) throw_take_timed_out();
    if (self.outcome != Outcome::kTryAgain) return self.item;
  }
}

// Ends a claimed putter's wait. If the caller has `taken` an item, the putter's object fills the freed slot. Otherwise
// the caller takes that object.
QueueItem* QueueCore::serve_putter(QueueWaiter& putter, QueueItem* taken) noexcept {
  try {
    if (taken != nullptr) {
      fill_reserved_slot(putter.offer);
    } else {
      taken = &putter.offer.item();
    }
    putter.outcome = Outcome::kServed;
  } catch (...) {
    putter.error = caught_failure();
  }
  putter.signal();
  return taken;
}

// The caller goes on to fill_reserved_slot(), which has nothing left to do for a ready offer.
void QueueCore::occupy_slot(QueueOffer offer) noexcept {
  if (offer.is_ready()) {
    items_.push_back(offer.item());
    ++size_;
  } else {
    ++reserved_;
  }
}

void QueueCore::fill_reserved_slot(QueueOffer offer) {
  if (offer.is_ready()) return;
  try {
    end_reservation(&offer.item());
  } catch (...) {
    end_reservation(nullptr);
    throw;
  }
}

void QueueCore::end_reservation(QueueItem* item) noexcept {
  ClaimedWaiters claimed;
  const LockGuard guard(lock_);
  --reserved_;
  if (item == nullptr) {
    if (QueueWaiter* putter = QueueWaiter::claim_first(putters_)) claimed.add(*putter);
  } else if (!try_give_to_taker(*item, claimed)) {
    items_.push_back(*item);
    ++size_;
  }
  if (is_finished()) claimed.close(takers_);
}

bool QueueCore::try_give_to_taker(QueueItem& item, ClaimedWaiters& claimed) noexcept {
  QueueWaiter* taker = QueueWaiter::claim_first(takers_);
  if (taker == nullptr) return false;
  taker->item = &item;
  taker->outcome = Outcome::kServed;
  claimed.add(*taker);
  return true;
}

void QueueCore::put_back(QueueItem& item) noexcept {
  ClaimedWaiters claimed;
  const LockGuard guard(lock_);
  if (try_give_to_taker(item, claimed)) return;
  items_.push_front(item);
  ++size_;
}

void QueueCore::close() noexcept {
  ClaimedWaiters claimed;
  const LockGuard guard(lock_);
  closed_ = true;
  claimed.close(putters_);
  if (is_finished()) claimed.close(takers_);
}

bool QueueCore::is_closed() const noexcept {
  const LockGuard guard(lock_);
  return closed_;
}

std::size_t QueueCore::size() const noexcept {
  const LockGuard guard(lock_);
  return size_;
}

std::size_t QueueCore::count_drainable() const noexcept {
  const LockGuard guard(lock_);
  std::size_t count = size_;
  if (capacity_ == 0) {
    for ([[maybe_unused]] const WaiterLink& putter : putters_) ++count;
  }
  return count;
}

}  // namespace bobbin::detail
