#pragma once

#include <cstdint>

// glibc's list of threads. A block has to be on it for two reasons: to get the initial values of a plug-in's TLS, and
// to make dlopen() and dlclose() wait for its symbol lookups before they free what those may be reading.
//
// The list's lock is private, but glibc writes only the links next to a thread that it adds or removes. So between two
// anchor threads of ours, which are never removed, glibc only reads the list, from front to back. Blocks are linked and
// unlinked there as under read-copy-update.

namespace bobbin::detail::glibc {

/// The thread id that makes debuggers skip a block.
inline constexpr int kNoThread = -1;

/// Starts the two anchors, and links `first`, which stays in front. Throws Unsupported and std::system_error.
void claim_part_of_list(std::uintptr_t first);

// These take a block's thread pointer. Thread-safe.

/// A reader may still be at the block from its last time on the list. It then harmlessly repeats part of the list.
void add_to_list(std::uintptr_t block) noexcept;

/// The block's links must stay intact until await_list_readers().
void remove_from_list(std::uintptr_t block) noexcept;

/// Returns once nothing reads a block that was removed before the call. Returns false if it cannot tell.
[[nodiscard]] bool await_list_readers() noexcept;

}  // namespace bobbin::detail::glibc
