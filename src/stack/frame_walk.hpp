#pragma once

#include "stack/stack_pool.hpp"

namespace bobbin::detail {

/// Whether `live`, where a suspended context saved its registers, is below all of its frames. It is not if a coroutine
/// runs on a local array, above the frames of the call that started it; freeing the pages below would destroy those.
/// This unwinds the stack, which must not change meanwhile, and is true only if the frames lead up to its base.
[[nodiscard]] bool is_lowest_frame(const Stack& stack, const void* live) noexcept;

/// For the SIGSEGV handler. Unwinding a coroutine's frames can follow a wild pointer. If the calling thread has faulted
/// in is_lowest_frame(), this jumps back there instead of returning.
void abandon_frame_walk() noexcept;

}  // namespace bobbin::detail
