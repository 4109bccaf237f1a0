// Injects failures into `new` and bobbin's block cache, and counts the cache's blocks that are in use.

#include "soak/faults/heap.hpp"

#include <algorithm>
#include <cstddef>
#include <new>

#include "base/failure.hpp"
#include "soak/faults/allocator/allocator.hpp"
#include "soak/faults/injector.hpp"

namespace bobbin::soak {

// NOLINTBEGIN(misc-use-internal-linkage): the linker knows them by their labels
void* real_allocate_block(std::size_t size) asm("__real__ZN6bobbin6detail14allocate_blockEm");
void real_free_block(void* block, std::size_t size) noexcept asm("__real__ZN6bobbin6detail10free_blockEPvm");

void* faulty_allocate_block(std::size_t size) asm("__wrap__ZN6bobbin6detail14allocate_blockEm");
void counted_free_block(void* block, std::size_t size) noexcept asm("__wrap__ZN6bobbin6detail10free_blockEPvm");
// NOLINTEND(misc-use-internal-linkage)

namespace {

constinit ByteCount block_bytes_in_use;

void* allocate_or_throw(const void* caller, std::size_t alignment, std::size_t size) {
  void* memory = should_inject(kAllocation) ? nullptr : allocate_for(caller, alignment, size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

HeapUse heap_use() noexcept {
  const std::int64_t in_use = block_bytes_in_use.value();
  return {.live = bytes_outside_cache.value() + in_use, .cached = bytes_of_cache.value() - in_use};
}

bool looks_freed(const void* address) noexcept {
  const auto* first = static_cast<const unsigned char*>(address) - (reinterpret_cast<std::uintptr_t>(address) % 8);
  return std::count(first, first + 8, kFreed) == 8;
}

// Any block may be refused, as if the cache were empty.
void* faulty_allocate_block(std::size_t size) {
  if (should_inject(kAllocation)) detail::throw_out_of_memory();
  set_in_cache(true);
  void* block = real_allocate_block(size);
  set_in_cache(false);
  block_bytes_in_use.add(size);
  return block;
}

void counted_free_block(void* block, std::size_t size) noexcept {
  block_bytes_in_use.subtract(size);
  overwrite(block, size);
  real_free_block(block, size);
}

}  // namespace bobbin::soak

// NOLINTBEGIN(misc-new-delete-overloads): libstdc++'s other forms call these, and its `delete` calls free()
void* operator new(std::size_t size) { return bobbin::soak::allocate_or_throw(__builtin_return_address(0), 1, size); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return bobbin::soak::allocate_or_throw(__builtin_return_address(0), static_cast<std::size_t>(alignment), size);
}
// NOLINTEND(misc-new-delete-overloads)
