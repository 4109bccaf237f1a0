#pragma once

#include <cstdint>
#include <vector>

#include "diag/stacks/modules.hpp"
#include "diag/stacks/stack_image.hpp"

namespace bobbin::detail {

/// What the frame pointer of the function that is at `registers` may be, found by searching the stack for its return
/// address. The kernel does not tell a blocked thread's, and code built to keep one cannot be unwound without.
[[nodiscard]] std::vector<std::uintptr_t> possible_frame_pointers(const Modules& modules, const StackImage& image,
                                                                  const Registers& registers);

}  // namespace bobbin::detail
