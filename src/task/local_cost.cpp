#include <algorithm>

#include <bobbin/task/detail/local_cost.hpp>

#include "base/clock.hpp"
#include "task/heap_size.hpp"
#include "task/thread_context.hpp"
#include "trace/observation.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uint64_t kBuildsPerRound = 1024;
constexpr std::uint64_t kTimedPerRound = 16;

}  // namespace

LocalCost::Build LocalCost::begin_build() noexcept {
  if (!current_context().is_virtual) return {};
  const std::uint64_t earlier = builds_.fetch_add(1, std::memory_order_relaxed);
  Build build;
  if (observation.is_on.load(std::memory_order_relaxed) && weighings_.load(std::memory_order_relaxed) < kWeighings) {
    build.heap_before = heap_in_use();
  }
  if (build.heap_before || earlier % kBuildsPerRound < kTimedPerRound) build.start = real_now();
  if (earlier == 0) first_build_.store(*build.start, std::memory_order_relaxed);
  return build;
}

void LocalCost::end_build(const Build& build, std::size_t visible_bytes) noexcept {
  const auto length = std::max(real_now() - *build.start, std::chrono::nanoseconds(1));
  const auto fastest = fastest_.load(std::memory_order_relaxed);
  if (fastest.count() == 0 || length < fastest) fastest_.store(length, std::memory_order_relaxed);
  visible_bytes_.store(visible_bytes, std::memory_order_relaxed);
  if (!build.heap_before) return;
  const std::size_t growth = std::max(heap_in_use(), *build.heap_before) - *build.heap_before;
  if (const std::size_t place = weighings_.fetch_add(1, std::memory_order_relaxed); place < kWeighings) {
    heap_growth_[place].store(static_cast<std::uint32_t>(std::min<std::size_t>(growth, UINT32_MAX)),
                              std::memory_order_relaxed);
  }
}

// Other threads allocate and free during a weighing, so the lower quartile stands for all.
LocalCost::Summary LocalCost::summary() const noexcept {
  std::array<std::uint32_t, kWeighings> growth{};
  std::ranges::copy(heap_growth_, growth.begin());
  std::ranges::sort(growth);
  return {.builds = builds_,
          .first_build = first_build_,
          .fastest = fastest_,
          .bytes = std::max<std::size_t>(visible_bytes_, growth[kWeighings / 4])};
}

}  // namespace bobbin::detail
