#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "diag/stacks/modules.hpp"
#include "diag/stacks/symboliser.hpp"
#include "diag/stacks/unwinder.hpp"

namespace bobbin::detail {

/// Caches what has been read of the program's files from one stack to the next.
struct StackReader {
  Modules modules;
  Unwinder unwinder{modules};
  Symboliser symboliser{modules};

  [[nodiscard]] SourceStack frames_of(const StackImage& image) { return symboliser.symbolise(unwinder.unwind(image)); }

  /// Whether every address is in a known module. If not, a library may have been loaded since this reader was made.
  [[nodiscard]] bool knows(const CallChain& chain) const noexcept {
    return std::ranges::all_of(chain, [&](std::uintptr_t address) { return modules.at(address) != nullptr; });
  }
};

/// The frames in the form of Event::stack.
[[nodiscard]] inline std::vector<std::string> compact_frames(const SourceStack& stack) {
  std::vector<std::string> frames(stack.size());
  std::ranges::transform(stack, frames.begin(), &SourceFrame::compact);
  return frames;
}

}  // namespace bobbin::detail
