#include "task/continuation_queue.hpp"

#include <utility>

namespace bobbin::detail {

void ContinuationQueue::run_or_defer(Continuation& first) noexcept {
  if (would_defer()) {
    defer(first);
  } else {
    drain(&first);
  }
}

void ContinuationQueue::defer(Continuation& later) noexcept {
  later.next_deferred = newest_ != nullptr ? std::exchange(newest_->next_deferred, &later) : &later;
  newest_ = &later;
}

void ContinuationQueue::drain(Continuation* first) noexcept {
  ++depth_;
  for (Continuation* next = first; next != nullptr || has_deferred();) {
    next = (next != nullptr ? next : take_oldest())->resume();
  }
  --depth_;
}

Continuation* ContinuationQueue::take_oldest() noexcept {
  Continuation* oldest = newest_->next_deferred;
  newest_->next_deferred = oldest->next_deferred;
  if (oldest == newest_) newest_ = nullptr;
  return oldest;
}

}  // namespace bobbin::detail
