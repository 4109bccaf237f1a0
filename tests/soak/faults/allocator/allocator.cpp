#include "soak/faults/allocator/allocator.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

namespace bobbin::soak {

// NOLINTBEGIN(misc-use-internal-linkage): the linker knows them by their labels
void* libc_memalign(std::size_t alignment, std::size_t size) noexcept asm("__libc_memalign");
void libc_free(void* memory) noexcept asm("__libc_free");

void* counted_malloc(std::size_t size) noexcept asm("malloc");
void* counted_calloc(std::size_t count, std::size_t size) noexcept asm("calloc");
void* counted_realloc(void* memory, std::size_t size) noexcept asm("realloc");
void* counted_aligned_alloc(std::size_t alignment, std::size_t size) noexcept asm("aligned_alloc");
void* counted_memalign(std::size_t alignment, std::size_t size) noexcept asm("memalign");
int counted_posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept asm("posix_memalign");
void counted_free(void* memory) noexcept asm("free");
// NOLINTEND(misc-use-internal-linkage)

namespace {

// Stored just before each allocation.
struct alignas(std::max_align_t) Header {
  std::size_t size;
  std::uint32_t offset;  // of the memory in what libc gave
  std::uint16_t site;
  bool is_for_cache;
};

constinit thread_local bool is_in_cache = false;

// Open addressing. The program has far fewer sites than the table has slots.
std::uint16_t site_of(const void* caller) noexcept {
  for (auto probe = reinterpret_cast<std::uintptr_t>(caller);; ++probe) {
    const auto index = static_cast<std::uint16_t>(probe % kMostSites);
    const void* present = nullptr;
    if (sites[index].caller.compare_exchange_strong(present, caller, std::memory_order_relaxed)) return index;
    if (present == caller) return index;
  }
}

void update_counts(const Header& header, void (ByteCount::*change)(std::size_t) noexcept) noexcept {
  ((header.is_for_cache ? bytes_of_cache : bytes_outside_cache).*change)(header.size);
  if (!header.is_for_cache) (sites[header.site].bytes.*change)(header.size);
}

Header header_of(void* memory) noexcept { return *(static_cast<Header*>(memory) - 1); }

}  // namespace

constinit ByteCount bytes_outside_cache;
constinit ByteCount bytes_of_cache;
constinit std::array<Site, kMostSites> sites;

void set_in_cache(bool is_inside) noexcept { is_in_cache = is_inside; }

void overwrite(void* memory, std::size_t size) noexcept {
  std::memset(memory, kFreed, std::min<std::size_t>(size, 8192));
}

void* allocate_for(const void* caller, std::size_t alignment, std::size_t size) noexcept {
  const std::size_t offset = std::max(alignment, sizeof(Header));
  auto* start = static_cast<std::byte*>(libc_memalign(offset, offset + std::min<std::size_t>(size, PTRDIFF_MAX)));
  if (start == nullptr) return nullptr;
  const Header* header = new (start + offset - sizeof(Header))
      Header{size, static_cast<std::uint32_t>(offset), site_of(caller), is_in_cache};
  update_counts(*header, &ByteCount::add);
  return start + offset;
}

void counted_free(void* memory) noexcept {
  if (memory == nullptr) return;
  const Header header = header_of(memory);
  update_counts(header, &ByteCount::subtract);
  overwrite(memory, header.size);
  libc_free(static_cast<std::byte*>(memory) - header.offset);
}

void* counted_malloc(std::size_t size) noexcept { return allocate_for(__builtin_return_address(0), 1, size); }

void* counted_memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate_for(__builtin_return_address(0), alignment, size);
}

void* counted_aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate_for(__builtin_return_address(0), alignment, size);
}

int counted_posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = allocate_for(__builtin_return_address(0), alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}

void* counted_calloc(std::size_t count, std::size_t size) noexcept {
  if (__builtin_mul_overflow(count, size, &size)) return nullptr;
  void* memory = allocate_for(__builtin_return_address(0), 1, size);
  return memory != nullptr ? std::memset(memory, 0, size) : nullptr;
}

void* counted_realloc(void* memory, std::size_t size) noexcept {
  void* moved = allocate_for(__builtin_return_address(0), 1, size);
  if (moved == nullptr || memory == nullptr) return moved;
  std::memcpy(moved, memory, std::min(size, header_of(memory).size));
  counted_free(memory);
  return moved;
}

}  // namespace bobbin::soak
