#pragma once

#include "stack/stack_pool.hpp"

namespace bobbin::detail {

/// Whether `live`, where a suspended context has its registers, is below all of its frames. It need not be, although it
/// is on its stack: a coroutine may run on a local array, above the frames of the call that started it. So this unwinds
/// the frames, which must keep still, and is true only if they lead up to the stack's base.
[[nodiscard]] bool is_lowest_frame(const Stack& stack, const void* live) noexcept;

/// For the handler of SIGSEGV. It does not return if the calling thread has faulted in that unwinding, which the frames
/// of a coroutine can lead anywhere.
void abandon_frame_walk() noexcept;

}  // namespace bobbin::detail
