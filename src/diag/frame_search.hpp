#pragma once

#include <cstdint>
#include <optional>

#include "diag/modules.hpp"
#include "diag/stack_image.hpp"

namespace bobbin::detail {

/// The frame pointer of the function that is at `registers`, found by searching the stack for its return address.
/// The kernel does not tell a blocked thread's, and code built to keep one cannot be unwound without.
[[nodiscard]] std::optional<std::uintptr_t> search_for_frame_pointer(const Modules& modules, const StackImage& image,
                                                                     const Registers& registers);

}  // namespace bobbin::detail
