#pragma once

#include <atomic>
#include <cstdint>

#include "park/wait_queue.hpp"

namespace bobbin::detail {

/// A condition variable for state under an internal Lock. A waiter reads rings() under that lock, releases it, and
/// waits; whoever changes the state under the lock rings. Waiters look again when they wake.
class Bell {
 public:
  using Rings = std::uint32_t;

  [[nodiscard]] Rings rings() const noexcept { return rings_.load(); }

  /// kSignalled at once if it has rung since `seen`. Unless `wait` has an object, a dump shows this one.
  [[nodiscard]] WaitResult wait(Rings seen, Wait wait) const {
    if (wait.object == nullptr) wait.object = this;
    QueueTicket ticket{.key = this};
    return wait_in_queue(wait, ticket, [&](WaitQueue&) { return rings() == seen; }, [](WaitQueue&) {});
  }

  /// Returns whether anyone was parked.
  bool ring_one() noexcept {
    ++rings_;
    WaitQueue waiters(this);
    if (waiters.empty()) return false;
    waiters.wake_front();
    return true;
  }

  void ring_all() noexcept {
    ++rings_;
    wake_all(this);
  }

 private:
  std::atomic<Rings> rings_{0};
};

}  // namespace bobbin::detail
