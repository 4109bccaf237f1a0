#pragma once

#include "base/platform.hpp"

#ifdef BOBBIN_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

// What a thread did before it sent or connected happens before what another does after it has received or accepted.
// ThreadSanitizer learns that by intercepting libc, which inline system calls bypass. Like its interceptors, these use
// one object for all sockets, since nothing says which two are the ends of one connection.

namespace bobbin::detail {

#ifdef BOBBIN_THREAD_SANITIZER
inline constinit char all_sockets = 0;

inline void before_sending() noexcept { __tsan_release(&all_sockets); }
inline void after_receiving() noexcept { __tsan_acquire(&all_sockets); }
#else
inline void before_sending() noexcept {}
inline void after_receiving() noexcept {}
#endif

}  // namespace bobbin::detail
