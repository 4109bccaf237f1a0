// An allocator whose lock the test can hold. Only one size takes it, so that the rest of the process can go on.

#include <cstddef>
#include <mutex>

#include "library.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t size);

std::mutex allocator_lock;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" void* malloc(std::size_t size) noexcept {
  if (size != kSizeThatLocks) return __libc_malloc(size);
  const std::scoped_lock lock(allocator_lock);
  return __libc_malloc(size);
}
