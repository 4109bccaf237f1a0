#pragma once

#include <cstdint>

#include <bobbin/base/detail/function_ref.hpp>

#include "hooks/caller.hpp"

// Some state belongs to the kernel's thread, which virtual threads share. One that changes any is pinned until it has
// put it back, so that it keeps the change and no other thread sees it. If it ends first, its carrier's thread is
// replaced.

namespace bobbin::detail {

enum class KernelState : std::uint8_t { kSignalMask, kFileUser, kFileGroup, kNamespaces, kAffinity, kScheduling };

/// Returns `call()`, with its errno, which may change `state` for the calling thread.
int change_kernel_state(Caller caller, KernelState state, FunctionRef<int()> call) noexcept;

}  // namespace bobbin::detail
