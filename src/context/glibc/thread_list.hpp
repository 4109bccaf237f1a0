#pragma once

#include <cstdint>

// glibc's list of threads. Only a block that is on it gets the initial values of a plug-in's TLS, and only such a block
// is waited for before dlopen() or dlclose() frees what a symbol lookup may be reading.
//
// The list's lock is not published. But glibc writes only the links next to a thread that it adds or removes. So two
// threads of ours that are neighbours, and are never removed, enclose a stretch that glibc only reads, front to back.
// It is changed as a list under read-copy-update is.

namespace bobbin::detail::glibc {

/// The id of a block that debuggers are to pass over.
inline constexpr int kNoThread = -1;

/// Makes those two threads, and adds `first`, which stays in front. Throws Unsupported and std::system_error.
void claim_part_of_list(std::uintptr_t first);

// These take a block's thread pointer. Thread-safe.

/// A reader may still be at the block from when it was last on the list. It then reads part of the list again.
void add_to_list(std::uintptr_t block) noexcept;

/// Its links have to stay in place until await_list_readers().
void remove_from_list(std::uintptr_t block) noexcept;

/// Returns once nothing reads a block that was removed before the call. Returns false if it cannot tell.
[[nodiscard]] bool await_list_readers() noexcept;

}  // namespace bobbin::detail::glibc
