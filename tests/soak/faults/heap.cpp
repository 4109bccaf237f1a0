// Counts every allocation, and has `new` and bobbin's block cache fail. Freed memory is overwritten, so that a late use
// of it is likely to crash.

#include "soak/faults/heap.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <new>

#include "base/failure.hpp"
#include "soak/faults/weather.hpp"

namespace bobbin::soak {

// NOLINTBEGIN(misc-use-internal-linkage): the linker knows them by their labels
void* libc_memalign(std::size_t alignment, std::size_t size) noexcept asm("__libc_memalign");
void libc_free(void* memory) noexcept asm("__libc_free");
void* real_allocate_block(std::size_t size) asm("__real__ZN6bobbin6detail14allocate_blockEm");
void real_free_block(void* block, std::size_t size) noexcept asm("__real__ZN6bobbin6detail10free_blockEPvm");

void* counted_malloc(std::size_t size) noexcept asm("malloc");
void* counted_calloc(std::size_t count, std::size_t size) noexcept asm("calloc");
void* counted_realloc(void* memory, std::size_t size) noexcept asm("realloc");
void* counted_aligned_alloc(std::size_t alignment, std::size_t size) noexcept asm("aligned_alloc");
void* counted_memalign(std::size_t alignment, std::size_t size) noexcept asm("memalign");
int counted_posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept asm("posix_memalign");
void counted_free(void* memory) noexcept asm("free");
void* faulty_allocate_block(std::size_t size) asm("__wrap__ZN6bobbin6detail14allocate_blockEm");
void counted_free_block(void* block, std::size_t size) noexcept asm("__wrap__ZN6bobbin6detail10free_blockEPvm");
// NOLINTEND(misc-use-internal-linkage)

namespace {

// It lies just below the memory.
struct alignas(std::max_align_t) Label {
  std::size_t size;
  std::uint32_t offset;  // of the memory in what libc gave
  bool is_for_cache;
};

constinit std::atomic<std::int64_t> bytes_outside_cache{0};
constinit std::atomic<std::int64_t> bytes_of_cache{0};
constinit std::atomic<std::int64_t> bytes_lent_by_cache{0};
constinit thread_local bool is_in_cache = false;

void count(std::atomic<std::int64_t>& bytes, int sign, std::size_t size) noexcept {
  bytes.fetch_add(sign * static_cast<std::int64_t>((size + 31) / 32 * 32), std::memory_order_relaxed);
}

Label label_of(void* memory) noexcept { return *(static_cast<Label*>(memory) - 1); }

constexpr unsigned char kFreed = 0xDB;

void overwrite(void* memory, std::size_t size) noexcept {
  std::memset(memory, kFreed, std::min<std::size_t>(size, 8192));
}

void* allocate_or_throw(std::size_t alignment, std::size_t size) {
  void* memory = strikes(kAllocation) ? nullptr : counted_memalign(alignment, size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

HeapUse heap_use() noexcept {
  return {.live = bytes_outside_cache + bytes_lent_by_cache, .cached = bytes_of_cache - bytes_lent_by_cache};
}

bool looks_freed(const void* address) noexcept {
  const auto* first = static_cast<const unsigned char*>(address) - (reinterpret_cast<std::uintptr_t>(address) % 8);
  return std::count(first, first + 8, kFreed) == 8;
}

void* counted_memalign(std::size_t alignment, std::size_t size) noexcept {
  const std::size_t offset = std::max(alignment, sizeof(Label));
  auto* start = static_cast<std::byte*>(libc_memalign(offset, offset + std::min<std::size_t>(size, PTRDIFF_MAX)));
  if (start == nullptr) return nullptr;
  new (start + offset - sizeof(Label)) Label{size, static_cast<std::uint32_t>(offset), is_in_cache};
  count(is_in_cache ? bytes_of_cache : bytes_outside_cache, 1, size);
  return start + offset;
}

void counted_free(void* memory) noexcept {
  if (memory == nullptr) return;
  const Label label = label_of(memory);
  count(label.is_for_cache ? bytes_of_cache : bytes_outside_cache, -1, label.size);
  overwrite(memory, label.size);
  libc_free(static_cast<std::byte*>(memory) - label.offset);
}

void* counted_malloc(std::size_t size) noexcept { return counted_memalign(1, size); }
void* counted_aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return counted_memalign(alignment, size);
}

int counted_posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = counted_memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}

void* counted_calloc(std::size_t count, std::size_t size) noexcept {
  void* memory = __builtin_mul_overflow(count, size, &size) ? nullptr : counted_malloc(size);
  return memory != nullptr ? std::memset(memory, 0, size) : nullptr;
}

void* counted_realloc(void* memory, std::size_t size) noexcept {
  void* moved = counted_malloc(size);
  if (moved == nullptr || memory == nullptr) return moved;
  std::memcpy(moved, memory, std::min(size, label_of(memory).size));
  counted_free(memory);
  return moved;
}

// Any block may be refused, as if the cache were empty.
void* faulty_allocate_block(std::size_t size) {
  if (strikes(kAllocation)) detail::throw_out_of_memory();
  is_in_cache = true;
  void* block = real_allocate_block(size);
  is_in_cache = false;
  count(bytes_lent_by_cache, 1, size);
  return block;
}

void counted_free_block(void* block, std::size_t size) noexcept {
  count(bytes_lent_by_cache, -1, size);
  overwrite(block, size);
  real_free_block(block, size);
}

}  // namespace bobbin::soak

// NOLINTBEGIN(misc-new-delete-overloads): libstdc++'s other forms call these, and its `delete` calls free()
void* operator new(std::size_t size) { return bobbin::soak::allocate_or_throw(1, size); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return bobbin::soak::allocate_or_throw(static_cast<std::size_t>(alignment), size);
}
// NOLINTEND(misc-new-delete-overloads)
