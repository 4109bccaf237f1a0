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
    Shelf& shelf = shelf_of(size);
    if (shelf.credits == 0) shelf.credits = StackPool::of(size).reserve(kBatch);
    --shelf.credits;
  }

  /// Trades a credit, from this cache or from anywhere else, for a stack. If it throws, the credit is gone.
  [[nodiscard]] Stack take(StackClass size) {
    Shelf& shelf = shelf_of(size);
    if (shelf.count == 0) return StackPool::of(size).take();
    if (++shelf.credits == 2 * kBatch) {
      StackPool::of(size).give_back(kBatch);
      shelf.credits = kBatch;
    }
    return shelf.stacks[--shelf.count];
  }

  /// Whether take() is sure to succeed, with a stack whose block this has made as good as new.
  [[nodiscard]] bool try_reuse_block(StackClass size) noexcept {
    const Shelf& shelf = shelf_of(size);
    if (shelf.count == 0) return false;
    const Stack& warmest = shelf.stacks[shelf.count - 1];
    return warmest.slab->try_reuse_block(warmest.slot);
  }

  void give_back(StackClass size, Stack stack) noexcept {
    Shelf& shelf = shelf_of(size);
    if (shelf.count == shelf.stacks.size()) {
      shelf.count /= 2;
      StackPool::of(size).give_back(0, std::span(shelf.stacks).first(shelf.count));
      std::ranges::copy(std::span(shelf.stacks).last(shelf.count), shelf.stacks.begin());
    }
    shelf.stacks[shelf.count++] = stack;
  }

  [[nodiscard]] bool empty() const noexcept { return empty_; }

  /// Hands everything back to the pools.
  void flush() noexcept {
    for (std::size_t size = 0; size < kStackClasses; ++size) {
      Shelf& shelf = shelves_[size];
      if (shelf.credits == 0 && shelf.count == 0) continue;
      StackPool::of(static_cast<StackClass>(size)).give_back(shelf.credits, std::span(shelf.stacks).first(shelf.count));
      shelf.credits = shelf.count = 0;
    }
    empty_ = true;
  }

 private:
  static constexpr std::size_t kBatch = 64;

  struct Shelf {
    std::size_t credits = 0;
    std::size_t count = 0;
    std::array<Stack, kBatch> stacks{};  // the warmest last
  };

  Shelf& shelf_of(StackClass size) noexcept {
    empty_ = false;
    return shelves_[static_cast<std::size_t>(size)];
  }

  bool empty_ = true;
  std::array<Shelf, kStackClasses> shelves_{};
};

}  // namespace bobbin::detail
