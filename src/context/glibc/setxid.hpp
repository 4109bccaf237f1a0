#pragma once

namespace bobbin::detail::glibc {

/// setuid() and its kin have every thread make the call, by a signal, and repeat that until each has marked its
/// descriptor. A carrier would mark the descriptor of the virtual thread that it is running, and be signalled for ever.
/// So this has glibc's handler run on the platform thread's own block. Throws Unsupported.
void wrap_setxid_handler();

}  // namespace bobbin::detail::glibc
