#pragma once

namespace bobbin::detail::glibc {

/// setuid() and similar calls signal every thread to make the same call, and repeat until each has marked its
/// descriptor. A carrier would mark the descriptor of the virtual thread that it is running, and be signalled for ever.
/// So this makes glibc's handler run on the platform thread's own block. Throws Unsupported.
void wrap_setxid_handler();

}  // namespace bobbin::detail::glibc
