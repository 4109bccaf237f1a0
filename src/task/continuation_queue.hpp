#pragma once

#include <cstdint>

#include <bobbin/task/detail/continuation.hpp>

namespace bobbin::detail {

/// Runs one thread's continuations in bounded stack. A continuation may start others, which run inside it up to a fixed
/// depth. Beyond that they are deferred until the one that started them returns, or waits. Either way the order is
/// depth first, and a continuation that waits runs only what it has started itself, never its siblings.
class ContinuationQueue {
 public:
  /// Runs `first`, which may be null, and all that follow from it; or defers them.
  void run(Continuation* first) noexcept {
    if (first != nullptr) run_or_defer(*first);
  }

  /// For a continuation that has several successors.
  void defer(Continuation& later) noexcept;

  [[nodiscard]] bool would_defer() const noexcept { return depth_ >= kMaxDepth; }
  [[nodiscard]] bool has_deferred() const noexcept { return newest_ != nullptr; }

  /// Runs `first`, which may be null, and whatever is deferred, however deep the thread is.
  void drain(Continuation* first = nullptr) noexcept;

 private:
  static constexpr std::uint32_t kMaxDepth = 16;

  void run_or_defer(Continuation& first) noexcept;

  Continuation* newest_ = nullptr;  // the list is circular, so the oldest follows it
  std::uint32_t depth_ = 0;
};

}  // namespace bobbin::detail
