#pragma once

/// Defined by the hooks, if the process has them. `runtime` is the address of the caller's `forked_child`, by which
/// they can tell whether they were linked to another copy of bobbin. Returns whether they are in effect for the caller.
extern "C" [[gnu::weak]] bool bobbin_hooks_check_runtime(const void* runtime) noexcept;
