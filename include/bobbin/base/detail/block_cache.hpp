#pragma once

#include <cstddef>
#include <new>

namespace bobbin::detail {

/// Memory for small objects that come and go at a high rate, often freed on another thread. Aligned as malloc's is.
/// Throws a std::bad_alloc that names the limits.
[[nodiscard]] void* allocate_block(std::size_t size);

/// `size` is the one given to allocate_block().
void free_block(void* block, std::size_t size) noexcept;

/// A base class that makes `new` and `delete` use allocate_block() and free_block().
struct BlockAllocated {
  // NOLINTNEXTLINE(misc-new-delete-overloads): an unsized delete would be chosen over the sized one
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* block, std::size_t size) noexcept { free_block(block, size); }
  static void* operator new(std::size_t size, std::align_val_t alignment) { return ::operator new(size, alignment); }
  static void operator delete(void* block, std::align_val_t alignment) noexcept { ::operator delete(block, alignment); }
};

}  // namespace bobbin::detail
