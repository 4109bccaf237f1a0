#pragma once

#include <cstdint>

#include "diag/stacks/modules.hpp"

namespace bobbin::detail {

/// How to work out one value of the caller's frame: a base, plus an offset, and then as many loads.
struct Recipe {
  enum class Base : std::uint8_t { kUnknown, kUnchanged, kSp, kFp, kCfa };

  Base base = Base::kUnknown;
  std::uint8_t loads = 0;
  std::uintptr_t offset = 0;  // wraps around
};

/// The call frame information for one instruction, cut down to what compilers and signal trampolines use. libdw's own
/// unwinder works it out afresh for each frame of each thread, whereas this can be kept.
struct FrameRule {
  Recipe cfa;  // the caller's stack pointer
  Recipe pc;
  Recipe fp;
  bool is_signal_frame = false;
};

/// Every recipe is unknown if `address` has no such information.
[[nodiscard]] FrameRule frame_rule_at(const Modules& modules, std::uintptr_t address);

}  // namespace bobbin::detail
