#pragma once

#include <atomic>
#include <cstddef>

#ifdef __has_feature
#define BOBBIN_HAS_FEATURE(x) __has_feature(x)
#else
#define BOBBIN_HAS_FEATURE(x) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || BOBBIN_HAS_FEATURE(address_sanitizer)
#define BOBBIN_ADDRESS_SANITIZER
#endif
#if defined(__SANITIZE_THREAD__) || BOBBIN_HAS_FEATURE(thread_sanitizer)
#define BOBBIN_THREAD_SANITIZER
#endif

namespace bobbin::detail {

#ifdef BOBBIN_ADDRESS_SANITIZER
inline constexpr bool kAddressSanitizer = true;
#else
inline constexpr bool kAddressSanitizer = false;
#endif
#ifdef BOBBIN_THREAD_SANITIZER
inline constexpr bool kThreadSanitizer = true;
#else
inline constexpr bool kThreadSanitizer = false;
#endif
inline constexpr bool kSanitized = kAddressSanitizer || kThreadSanitizer;

inline constexpr std::size_t kCacheLine = 64;

/// Prefetches the cache lines of a small object that another core wrote last, and that the caller will soon write.
/// Any address will do, null included.
inline void prefetch_for_writing(const void* object) noexcept {
  if (object == nullptr) return;  // the TLB never holds an unmapped page, so each prefetch would walk the page tables
#ifdef __x86_64__
  asm("prefetchw (%0)\n prefetchw 64(%0)\n prefetchw 112(%0)" : : "r"(object));
#else
  asm("prfm pstl1keep, [%0]\n prfm pstl1keep, [%0, 64]\n prfm pstl1keep, [%0, 112]" : : "r"(object));
#endif
}

/// Keeps the reads before it ahead of those after it. ThreadSanitizer has no fences, and does not need this one.
inline void order_reads() noexcept {
#ifndef BOBBIN_THREAD_SANITIZER
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

/// The pause in one iteration of a spin loop.
inline void cpu_relax() noexcept {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("isb" ::: "memory");
#endif
}

}  // namespace bobbin::detail
