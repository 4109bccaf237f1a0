#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "diag/stacks/frame_rule.hpp"
#include "diag/stacks/stack_image.hpp"

namespace bobbin::detail {

/// For each frame, innermost first, an address within the instruction that it is at.
using CallChain = std::vector<std::uintptr_t>;

/// Follows call frame information, so it needs no frame pointers. It reads only the image, so a wrong one gives a wrong
/// or short chain and does no harm.
class Unwinder {
 public:
  static constexpr std::size_t kMostFrames = 256;

  explicit Unwinder(const Modules& modules) noexcept : modules_(modules) {}

  [[nodiscard]] CallChain unwind(const StackImage& image);

 private:
  // Both add to `chain`, and return whether they have reached the thread's outermost frame.
  bool extend(CallChain& chain, const StackImage& image, Registers registers);
  bool extend_without_frame_pointer(CallChain& chain, const StackImage& image, Registers registers);

  [[nodiscard]] const FrameRule& rule_at(std::uintptr_t address);

  const Modules& modules_;
  std::unordered_map<std::uintptr_t, FrameRule> rules_;
};

}  // namespace bobbin::detail
