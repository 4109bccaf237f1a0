#pragma once

#include <cstdint>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/immovable.hpp>

#include "park/parker.hpp"

// Wait queues keyed by address, after WebKit's parking lot. An object that threads wait for needs a bit or two of its
// own, and the queue outlives it: a waker may use the address of an object that a woken thread has already destroyed.
// The price is that a waiter can be woken on behalf of an earlier object at its address, so waiters always re-check.

namespace bobbin::detail {

struct WaitBucket;

/// Fibonacci hashing: one-to-one, and best in its high bits.
inline std::uint64_t hash_address(const void* key) noexcept {
  return reinterpret_cast<std::uintptr_t>(key) * 0x9E3779B97F4A7C15U;
}

enum class QueueEnd : std::uint8_t { kBack, kFront };

/// The waiters at one address, in order. It holds their lock while it lives, so its user touches only atomics and plain
/// fields meanwhile, and locks no other queue.
class WaitQueue : Immovable {
 public:
  explicit WaitQueue(const void* key) noexcept;

  /// Releases the lock, then signals those who were claimed.
  ~WaitQueue();

  [[nodiscard]] bool empty() const noexcept { return *link_ == nullptr; }

  /// The first waiter, or null. Its `token` is what it queued with.
  [[nodiscard]] const WaitNode* front() const noexcept { return *link_; }

  /// Claims the first waiter, which must exist, and passes it `token`.
  void wake_front(std::uintptr_t token = 0) noexcept;

  void wake_all() noexcept {
    while (!empty()) wake_front();
  }

  // For wait_in_queue().
  void insert(WaitNode& node, QueueEnd end) noexcept;
  void remove(WaitNode& node) noexcept;

 private:
  const void* key_;
  WaitBucket& bucket_;
  WaitNode** link_;  // to the first waiter; `no_waiters_` once the last has been removed
  WaitNode* no_waiters_ = nullptr;
  IntrusiveList<WaitNode> claimed_;
};

/// Where a thread queues, and the token that it exchanges with its waker.
struct QueueTicket {
  std::uintptr_t token = 0;  // in: what it wants; out: what its waker left, and unchanged if nobody woke it
  QueueEnd end = QueueEnd::kBack;
  const void* key = nullptr;  // of the queue, if that is not the object which the wait shows in a dump
};

/// Waits in the queue of `wait.object`, unless `must_wait` returns false, which counts as kSignalled. If the wait times
/// out or is stopped, `on_withdraw` sees the queue without this thread. Both run under the queue's lock and must not
/// throw. Throws Error in a forked child.
[[nodiscard]] WaitResult wait_in_queue(const Wait& wait, QueueTicket& ticket, FunctionRef<bool(WaitQueue&)> must_wait,
                                       FunctionRef<void(WaitQueue&)> on_withdraw);

/// The same, for a waiter that needs neither a token nor `on_withdraw`.
[[nodiscard]] WaitResult wait_in_queue(const Wait& wait, FunctionRef<bool()> must_wait);

inline void wake_all(const void* key) noexcept { WaitQueue(key).wake_all(); }

}  // namespace bobbin::detail
