#pragma once

#include <cstdint>

#include "diag/stacks/modules.hpp"

namespace bobbin::detail {

/// How to compute one register of the caller's frame: take a base, add an offset, and dereference `loads` times.
struct RegisterRule {
  enum class Base : std::uint8_t { kUnknown, kUnchanged, kSp, kFp, kCfa };

  Base base = Base::kUnknown;
  std::uint8_t loads = 0;
  std::uintptr_t offset = 0;  // wraps around
};

/// The call frame information for one instruction, reduced to what compilers and signal trampolines use. libdw's own
/// unwinder recomputes it for each frame of each thread, whereas this can be cached.
struct FrameRule {
  RegisterRule cfa;  // the caller's stack pointer
  RegisterRule pc;
  RegisterRule fp;
  bool is_signal_frame = false;
};

/// Every rule is kUnknown if `address` has no such information.
[[nodiscard]] FrameRule frame_rule_at(const Modules& modules, std::uintptr_t address);

}  // namespace bobbin::detail
