#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "stack/stack_pool.hpp"

namespace bobbin::detail {

/// Credits and warm stacks that one platform thread keeps, so that starting and ending a thread shares no lock.
class StackCache {
 public:
  /// Grants one credit. Throws as StackPool::reserve() does.
  void reserve(StackClass size) {
    Bin& bin = bin_of(size);
    if (bin.credits == 0) bin.credits = StackPool::of(size).reserve(kBatch);
    --bin.credits;
  }

  /// Trades a credit, from this cache or from anywhere else, for a stack. If it throws, the credit is gone.
  [[nodiscard]] Stack take(StackClass size) {
    Bin& bin = bin_of(size);
    if (bin.count == 0 && !uses_pthread_contexts) refill(bin, StackPool::of(size));
    if (bin.count == 0) return StackPool::of(size).take();
    if (++bin.credits == 2 * kBatch) {
      StackPool::of(size).give_back(kBatch);
      bin.credits = kBatch;
    }
    return bin.stacks[--bin.count];
  }

  /// Resets the block of the stack that take() would return. If this succeeds, take() cannot fail.
  [[nodiscard]] bool try_reuse_block(StackClass size) noexcept {
    const Bin& bin = bin_of(size);
    if (bin.count == 0) return false;
    const Stack& warmest = bin.stacks[bin.count - 1];
    return warmest.slab->try_reuse_block(warmest.slot);
  }

  void give_back(StackClass size, Stack stack) noexcept {
    Bin& bin = bin_of(size);
    if (bin.count == bin.stacks.size()) {
      bin.count /= 2;
      StackPool::of(size).give_back(0, std::span(bin.stacks).first(bin.count));
      std::ranges::copy(std::span(bin.stacks).last(bin.count), bin.stacks.begin());
    }
    bin.stacks[bin.count++] = stack;
  }

  [[nodiscard]] bool empty() const noexcept { return empty_; }

  /// Hands everything back to the pools.
  void flush() noexcept {
    for (std::size_t size = 0; size < kStackClasses; ++size) {
      Bin& bin = bins_[size];
      if (bin.credits == 0 && bin.count == 0) continue;
      StackPool::of(static_cast<StackClass>(size)).give_back(bin.credits, std::span(bin.stacks).first(bin.count));
      bin.credits = bin.count = 0;
    }
    empty_ = true;
  }

 private:
  static constexpr std::size_t kBatch = 64;
  static constexpr std::size_t kRefill = 16;

  struct Bin {
    std::size_t credits = 0;
    std::size_t count = 0;
    std::array<Stack, kBatch> stacks{};  // the warmest last
  };

  Bin& bin_of(StackClass size) noexcept {
    empty_ = false;
    return bins_[static_cast<std::size_t>(size)];
  }

  // Each stack has its own page table, so its first use misses the TLB and the cache several times over. Prefetching
  // a batch lets those misses overlap.
  static void refill(Bin& bin, StackPool& pool) noexcept {
    bin.count = pool.take_warm(bin.credits, std::span(bin.stacks).first(kRefill));
    for (const Stack& stack : std::span(bin.stacks).first(bin.count)) stack.slab->prefetch(stack.slot);
  }

  bool empty_ = true;
  std::array<Bin, kStackClasses> bins_{};
};

}  // namespace bobbin::detail
