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
  Continuation* later = nullptr;  // a list that no nested call sees
  for (Continuation* next = first;;) {
    while (next != nullptr && !has_deferred()) next = next->resume();
    if (has_deferred()) {
      if (next != nullptr) defer(*next);
      later = std::exchange(std::exchange(newest_, nullptr)->next_deferred, later);  // prepends the deferred ones
    }
    if (later == nullptr) break;
    next = std::exchange(later, later->next_deferred);
  }
  --depth_;
}

}  // namespace bobbin::detail
