#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

// A malloc that counts every allocation. Freed memory is overwritten, so that a late use of it is likely to crash.
// It is a shared library, since the hooks never park in a program that defines malloc itself.

namespace bobbin::soak {

inline constexpr unsigned char kFreed = 0xDB;

/// Bytes in use. Each allocation is rounded up to a multiple of 32.
class ByteCount {
 public:
  void add(std::size_t size) noexcept { bytes_.fetch_add(rounded(size), std::memory_order_relaxed); }
  void subtract(std::size_t size) noexcept { bytes_.fetch_sub(rounded(size), std::memory_order_relaxed); }
  [[nodiscard]] std::int64_t value() const noexcept { return bytes_.load(); }

 private:
  static std::int64_t rounded(std::size_t size) noexcept { return static_cast<std::int64_t>((size + 31) / 32 * 32); }

  std::atomic<std::int64_t> bytes_{0};
};

extern constinit ByteCount bytes_outside_cache;
extern constinit ByteCount bytes_of_cache;

/// A place that allocates, outside the block cache.
struct Site {
  std::atomic<const void*> caller{nullptr};  ///< The return address of its call.
  ByteCount bytes;
};

inline constexpr std::size_t kMostSites = 16384;
extern constinit std::array<Site, kMostSites> sites;

/// As memalign(), but counts the bytes for `caller`.
[[nodiscard]] void* allocate_for(const void* caller, std::size_t alignment, std::size_t size) noexcept;

/// Says whether what the calling thread allocates from now on is for bobbin's block cache.
void set_in_cache(bool is_inside) noexcept;

void overwrite(void* memory, std::size_t size) noexcept;

}  // namespace bobbin::soak
