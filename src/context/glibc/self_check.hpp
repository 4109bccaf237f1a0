#pragma once

#include "context/glibc/thread_block.hpp"

namespace bobbin::detail::glibc {

/// Simulates two threads in a row on `block`, on the caller's stack, and checks that glibc treats each as a new thread.
/// Throws Unsupported, saying what differed.
void check_thread_block(ThreadBlock block);

}  // namespace bobbin::detail::glibc
