#pragma once

#include "context/glibc/thread_block.hpp"

namespace bobbin::detail::glibc {

/// Lives the lives of two threads on `block`, on the caller's stack, and sees that glibc takes each for a new thread of
/// its own. Throws Unsupported, saying what differed.
void check_thread_block(ThreadBlock block);

}  // namespace bobbin::detail::glibc
