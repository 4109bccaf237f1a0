#pragma once

#include <cstdint>
#include <vector>

#include "diag/stacks/modules.hpp"
#include "diag/stacks/stack_image.hpp"

namespace bobbin::detail {

/// Candidates for the frame pointer of the function at `registers`, found by searching the stack for its return
/// address. The kernel does not expose a blocked thread's frame pointer, and code that keeps one cannot be unwound
/// without it.
[[nodiscard]] std::vector<std::uintptr_t> possible_frame_pointers(const Modules& modules, const StackImage& image,
                                                                  const Registers& registers);

}  // namespace bobbin::detail
