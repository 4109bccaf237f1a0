#pragma once

#include <cstddef>

#include <bobbin/base/time.hpp>

#include "vthread/roster.hpp"

namespace bobbin::detail {

/// Takes memory from the stacks of one carrier's long-parked residents: the pages below their frames, and from compact
/// ones the frames' pages too. It goes round those that have parked since they were last swept, so threads that stay
/// parked cost nothing more. For the carrier, on its own stack.
class StackSweeper {
 public:
  explicit StackSweeper(Roster& roster) noexcept : roster_(roster) {}

  [[nodiscard]] Deadline next_due() const noexcept {
    if (roster_.unswept() == 0) return kNever;
    return left_in_round_ > 0 ? Deadline() : next_round_;
  }

  /// Works for a fraction of a millisecond.
  void take_step() noexcept;

  /// No stack is frozen once the caller has taken the lock of its roster.
  static void stop_freezing() noexcept;

 private:
  Roster& roster_;
  Deadline next_round_;
  std::size_t left_in_round_ = 0;
};

}  // namespace bobbin::detail
