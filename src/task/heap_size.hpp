#pragma once

#include <malloc.h>

#include <cstddef>

#include "base/clock.hpp"
#include "trace/observation.hpp"

namespace bobbin::detail {

/// What glibc's malloc has handed out. It walks each arena under its lock, which is why only an observed program pays
/// for it, and not for long: the observation ends with the time that it has for this.
inline std::size_t heap_in_use() noexcept {
  const auto start = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const struct mallinfo2 heap = mallinfo2();
  const auto cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
  if (observation.weighing_nanoseconds_left.fetch_sub(cost.count()) <= cost.count()) observation.is_on = false;
  return heap.uordblks + heap.hblkhd;
}

}  // namespace bobbin::detail
