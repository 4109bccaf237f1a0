#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <mutex>
#include <new>
#include <vector>

#include <boost/context/stack_context.hpp>
#include <boost/fiber/detail/spinlock.hpp>

namespace bench {

/// The fastest stacks that Boost.Fiber can be given: small, unguarded and reused. Its own pool serves one thread only.
class FiberStacks {
 public:
  boost::context::stack_context allocate() {
    const std::lock_guard guard(lock);
    if (free_tops.empty()) map_slab();
    boost::context::stack_context stack;
    stack.sp = free_tops.back();
    stack.size = kStride - kOffsets * kOffsetStep;
    free_tops.pop_back();
    return stack;
  }

  void deallocate(const boost::context::stack_context& stack) {
    const std::lock_guard guard(lock);
    free_tops.push_back(stack.sp);
  }

 private:
  static constexpr std::size_t kStride = std::size_t{64} * 1024;
  static constexpr std::size_t kStacksPerSlab = 1024;
  // Tops are offset from one another, or they would all compete for the same cache sets.
  static constexpr std::size_t kOffsets = 8;
  static constexpr std::size_t kOffsetStep = 256;

  static void map_slab() {
    void* slab = mmap(nullptr, kStride * kStacksPerSlab, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slab == MAP_FAILED) throw std::bad_alloc();
    auto* end = static_cast<std::byte*>(slab);
    for (std::size_t i = 0; i < kStacksPerSlab; ++i) {
      end += kStride;
      free_tops.push_back(end - (i % kOffsets * kOffsetStep));
    }
  }

  static inline boost::fibers::detail::spinlock lock;
  static inline std::vector<void*> free_tops;
};

}  // namespace bench
