#include "trace/value_cost.hpp"

#include <malloc.h>

#include <algorithm>
#include <functional>

#include "base/clock.hpp"
#include "trace/observation.hpp"

namespace bobbin::detail {
namespace {

std::size_t heap_in_use() noexcept {
  const auto start = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const struct mallinfo2 heap = mallinfo2();
  observation.heap_budget_nanoseconds -= (read_clock(CLOCK_THREAD_CPUTIME_ID) - start).count();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace

bool ValueCost::wants_heap_sample() const noexcept {
  return observation.heap_budget_nanoseconds.load(std::memory_order_relaxed) > 0 && sample_count_ < kHeapSamples;
}

void ValueCost::measure(Change change, FunctionRef<void()> action) {
  const bool samples_heap = wants_heap_sample();
  const std::size_t before = samples_heap ? heap_in_use() : 0;
  const Deadline start = real_now();
  action();
  const auto length = std::max(real_now() - start, std::chrono::nanoseconds(1));
  if (fastest().count() == 0 || length < fastest()) fastest_.store(length, std::memory_order_relaxed);
  if (!samples_heap) return;
  const std::size_t after = heap_in_use();
  const std::size_t bytes = std::max(before, after) - (change == Change::kBuild ? before : after);
  if (const std::size_t index = sample_count_++; index < kHeapSamples) samples_[index] = bytes;
}

std::size_t ValueCost::heap_bytes() const noexcept {
  const std::size_t count = std::min(sample_count_.load(), kHeapSamples);
  std::array<std::size_t, kHeapSamples> sorted{};
  std::copy_n(samples_.begin(), count, sorted.begin());
  std::ranges::sort(sorted, std::greater());  // the unused ones, which are 0, stay last
  return sorted[(3 * count) / 4];
}

}  // namespace bobbin::detail
