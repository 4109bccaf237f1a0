#pragma once

#include "vthread/thread_control.hpp"

namespace bobbin::detail {

/// Residents that can run, first in and first out. One platform thread uses it.
class ReadyQueue {
 public:
  [[nodiscard]] ThreadControl* front() const noexcept { return front_; }

  void push_back(ThreadControl& thread) noexcept {
    thread.next_ready = nullptr;
    append(thread, thread);
  }

  /// Appends a chain that is linked from the newest to the oldest.
  void push_back_reversed(ThreadControl& newest) noexcept {
    ThreadControl* oldest = nullptr;
    for (ThreadControl* rest = &newest; rest != nullptr;) {
      ThreadControl* thread = std::exchange(rest, rest->next_ready);
      thread->next_ready = std::exchange(oldest, thread);
    }
    append(*oldest, newest);
  }

  /// Null if it is empty.
  ThreadControl* pop_front() noexcept {
    ThreadControl* thread = front_;
    if (thread != nullptr) front_ = thread->next_ready;
    return thread;
  }

  /// With many threads in turn, each switch would otherwise wait for memory twice.
  void prefetch() const noexcept {
    if (front_ == nullptr) return;
    front_->registers.prefetch();
    if (const ThreadControl* second = front_->next_ready) {
      __builtin_prefetch(second);
      __builtin_prefetch(&second->context.pins);
      __builtin_prefetch(&second->is_prepared);
    }
  }

 private:
  void append(ThreadControl& first, ThreadControl& last) noexcept {
    (front_ != nullptr ? back_->next_ready : front_) = &first;
    back_ = &last;
  }

  ThreadControl* front_ = nullptr;
  ThreadControl* back_ = nullptr;  // meaningless while the queue is empty
};

}  // namespace bobbin::detail
