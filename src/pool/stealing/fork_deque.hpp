#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/platform.hpp"

// Chase and Lev's deque (SPAA 2005) over a ring that never grows. The items are those from `top_` up to `bottom_`.
//
// bottom_ + 1  the owner, in push(), and in pop() to undo a claim that emptied the deque
// bottom_ - 1  the owner, in pop(), claiming the newest item
// top_ + 1     a thief, or the owner for the last item, always by compare-and-swap
//
// The owner lowers `bottom_` and then reads `top_`; a thief reads them in the other order. All four are seq_cst, so at
// least one of the two sees that they want the same item. Lê and others (PPoPP 2013) get that from fences, which cost
// the same and which ThreadSanitizer cannot follow.

namespace bobbin::detail {

/// One thread, the owner, pushes and pops. Any thread steals.
template <class T, std::size_t Capacity>
class ForkDeque {
 public:
  /// Returns false if the deque is full.
  [[nodiscard]] bool push(T& item) noexcept {
    const std::int64_t bottom = bottom_.load(std::memory_order_relaxed);
    // Acquire pairs with claim(): whoever took this slot's last item has finished reading the slot.
    if (bottom - top_.load(std::memory_order_acquire) == Capacity) return false;
    slot(bottom).store(&item, std::memory_order_relaxed);
    bottom_.store(bottom + 1, std::memory_order_release);  // hands the slot and the item to steal_if()
    return true;
  }

  /// The newest item, or null.
  [[nodiscard]] T* pop() noexcept {
    const std::int64_t newest = bottom_.load(std::memory_order_relaxed) - 1;
    bottom_.store(newest);
    const std::int64_t top = top_.load();
    if (top < newest) return slot(newest).load(std::memory_order_relaxed);
    const bool won = top == newest && claim(top);
    bottom_.store(newest + 1, std::memory_order_release);
    return won ? slot(newest).load(std::memory_order_relaxed) : nullptr;
  }

  /// The oldest item, or null if there is none or `wanted` says no. `wanted` sees whatever the owner did before it
  /// pushed that item.
  template <class Wanted>
  [[nodiscard]] T* steal_if(const Wanted& wanted) noexcept {
    for (;;) {
      const std::int64_t top = top_.load();
      if (top >= bottom_.load() || !wanted()) return nullptr;
      T* item = slot(top).load(std::memory_order_relaxed);  // if it has been overwritten, the claim fails
      if (claim(top)) return item;
    }
  }

  [[nodiscard]] T* steal() noexcept {
    return steal_if([] { return true; });
  }

  [[nodiscard]] bool empty() const noexcept {
    const std::int64_t top = top_.load();
    return top >= bottom_.load();
  }

 private:
  std::atomic<T*>& slot(std::int64_t index) noexcept { return slots_[static_cast<std::size_t>(index) % Capacity]; }
  bool claim(std::int64_t top) noexcept { return top_.compare_exchange_strong(top, top + 1); }

  alignas(kCacheLine) std::atomic<std::int64_t> top_{0};
  alignas(kCacheLine) std::atomic<std::int64_t> bottom_{0};
  alignas(kCacheLine) std::array<std::atomic<T*>, Capacity> slots_{};
};

}  // namespace bobbin::detail
