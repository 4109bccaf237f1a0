#pragma once

#include <atomic>
#include <cstdint>

#include "park/wait_queue.hpp"

namespace bobbin::detail {

/// An event count: a condition variable for state that an internal Lock guards. A waiter reads epoch() under that lock,
/// releases the lock, and calls wait(). Whoever changes the state notifies. A notification in between moves the epoch,
/// so it is not lost. A wake-up can be spurious, so waiters check the state again.
class EventCount {
 public:
  using Epoch = std::uint32_t;

  [[nodiscard]] Epoch epoch() const noexcept { return epoch_.load(); }

  /// Returns kSignalled at once if the epoch is no longer `seen`. Unless `wait` has an object, a dump shows this one.
  [[nodiscard]] WaitResult wait(Epoch seen, Wait wait) const {
    if (wait.object == nullptr) wait.object = this;
    QueueTicket ticket{.key = this};
    return wait_in_queue(wait, ticket, [&](WaitQueue&) { return epoch() == seen; }, [](WaitQueue&) {});
  }

  /// Returns whether a thread was parked.
  bool notify_one() noexcept {
    ++epoch_;
    WaitQueue waiters(this);
    if (waiters.empty()) return false;
    waiters.wake_front();
    return true;
  }

  void notify_all() noexcept {
    ++epoch_;
    wake_all(this);
  }

 private:
  std::atomic<Epoch> epoch_{0};
};

}  // namespace bobbin::detail
