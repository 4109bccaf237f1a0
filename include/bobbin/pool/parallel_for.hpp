#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>

namespace bobbin {

struct ParallelForOptions {
  /// The most iterations that one thread runs in a row. 0 chooses it from their number and the pool's parallelism.
  std::size_t grain = 0;
};

namespace detail {

/// Calls `run` with the bounds of chunks that together cover 0 up to `count`.
void for_each_chunk(std::size_t count, ParallelForOptions options, FunctionRef<void(std::size_t, std::size_t)> run);

}  // namespace detail

/// Calls `body` once with each integer from `first` up to but not including `last`, on several threads at once and in
/// no set order, and returns when all calls have. It uses fork(), so the caller takes part, together with the workers
/// of its own pool or else of the common pool. `body` is not copied and may borrow from the caller.
///
/// If a call throws, the others are asked to stop, chunks that have not begun are skipped, and the exception is
/// rethrown once no call is running. Further failures go to the uncaught handler. If the calling task is asked to stop,
/// the same happens with Cancelled.
template <std::integral First, std::integral Last, class F>
  requires std::invocable<F&, std::common_type_t<First, Last>>
void parallel_for(First first, Last last, F&& body, ParallelForOptions options = {}) {
  using Index = std::common_type_t<First, Last>;
  if (std::cmp_greater_equal(first, last)) return;
  if (!std::in_range<Index>(first)) throw std::invalid_argument("parallel_for: first is negative and last is unsigned");
  const auto start = static_cast<std::size_t>(first);  // wraps around if negative, and back when an offset is added
  detail::for_each_chunk(static_cast<std::size_t>(last) - start, options, [&](std::size_t begin, std::size_t end) {
    for (std::size_t offset = begin; offset != end; ++offset) std::invoke(body, static_cast<Index>(start + offset));
  });
}

/// The same for each element of `range`.
template <std::ranges::random_access_range Range, class F>
  requires std::ranges::sized_range<Range> && std::invocable<F&, std::ranges::range_reference_t<Range>>
void parallel_for(Range&& range, F&& body, ParallelForOptions options = {}) {
  const auto elements = std::ranges::begin(range);
  const auto count = std::ranges::distance(range);
  parallel_for(0, count, [&](auto index) { std::invoke(body, elements[index]); }, options);
}

}  // namespace bobbin
