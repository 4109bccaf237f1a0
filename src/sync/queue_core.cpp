// Whoever makes progress possible also makes it: a put gives its item to the first taker, and a take moves the first
// putter's item in. So a woken thread has nothing to compete for, and need not touch the queue again.

#include <memory>

#include <bobbin/sync/detail/queue_core.hpp>

#include "sync/queue_waiter.hpp"

namespace bobbin::detail {
namespace {

using Outcome = QueueWaiter::Outcome;

// Holds a queue's mutex, then signals those who were claimed meanwhile, any of whom may destroy the queue.
class Section : Immovable {
 public:
  explicit Section(Mutex& mutex) : mutex_(mutex) { lock_without_yielding(mutex_); }
  ~Section() {
    mutex_.unlock();
    QueueWaiter::signal_all(claimed);
  }

  IntrusiveList<QueueWaiter> claimed;

 private:
  Mutex& mutex_;
};

}  // namespace

bool QueueCore::put(void* source, const Patience& patience) {
  if (patience) yield_if_slice_is_over();
  std::unique_ptr<QueueWaiter> self;
  {
    Section section(mutex_);
    if (closed_) return false;
    if (QueueWaiter* taker = QueueWaiter::claim_first(takers_, section.claimed)) {
      taker->item = make_item_(source);
      taker->outcome = Outcome::kServed;
      return true;
    }
    if (size_ < capacity_) {
      items_.push_back(*make_item_(source));
      ++size_;
      return true;
    }
    if (!patience) return false;
    self = std::make_unique<QueueWaiter>();
    self->source = source;
    self->only_place.enter(*self, *this, putters_, QueueEnd::kBack);
  }
  if (!self->wait({&self->only_place, 1}, this, *patience)) return false;
  if (self->outcome == Outcome::kFailed) std::rethrow_exception(self->error);
  return self->outcome == Outcome::kServed;
}

QueueItem* QueueCore::take(const Patience& patience) {
  if (patience) yield_if_slice_is_over();
  for (QueueEnd end = QueueEnd::kBack;; end = QueueEnd::kFront) {
    std::unique_ptr<QueueWaiter> self;
    {
      Section section(mutex_);
      if (QueueItem* item = pop(section.claimed)) return item;
      if (closed_ || !patience) return nullptr;
      self = std::make_unique<QueueWaiter>();
      self->only_place.enter(*self, *this, takers_, end);
    }
    if (!self->wait({&self->only_place, 1}, this, *patience)) throw_take_timed_out();
    if (self->outcome != Outcome::kFailed) return self->item;
  }
}

QueueItem* QueueCore::pop(IntrusiveList<QueueWaiter>& claimed) noexcept {
  // One more than the capacity, for the item that leaves: that is also how a capacity of 0 hands over.
  while (!putters_.empty() && size_ <= capacity_) admit_putter(claimed);
  if (size_ == 0) return nullptr;
  --size_;
  return items_.pop_front();
}

void QueueCore::admit_putter(IntrusiveList<QueueWaiter>& claimed) noexcept {
  QueueWaiter* putter = QueueWaiter::claim_first(putters_, claimed);
  if (putter == nullptr) return;
  try {
    items_.push_back(*make_item_(putter->source));
    ++size_;
    putter->outcome = Outcome::kServed;
  } catch (...) {
    putter->error = std::current_exception();
  }
}

void QueueCore::put_back(QueueItem& item) noexcept {
  Section section(mutex_);
  if (QueueWaiter* taker = QueueWaiter::claim_first(takers_, section.claimed)) {
    taker->item = &item;
    taker->outcome = Outcome::kServed;
  } else {
    items_.push_front(item);
    ++size_;
  }
}

void QueueCore::close() noexcept {
  Section section(mutex_);
  closed_ = true;
  QueueWaiter::claim_for_close(takers_, section.claimed);
  QueueWaiter::claim_for_close(putters_, section.claimed);
}

bool QueueCore::is_closed() const noexcept {
  const Section section(mutex_);
  return closed_;
}

std::size_t QueueCore::size() const noexcept {
  const Section section(mutex_);
  return size_;
}

}  // namespace bobbin::detail
