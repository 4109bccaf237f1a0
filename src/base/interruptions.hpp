#pragma once

#include <cstdint>

namespace bobbin::detail {

/// How often the runtime has seen the calling thread's work end early: by a stop that left a with_timeout() or its
/// like, by a socket's time limit, or by an exception that ended a task. The program may have caught the exception
/// since, so this is how a ResourcePool knows that a connection may be in the middle of an exchange.
inline constinit thread_local std::uint32_t interruptions = 0;

}  // namespace bobbin::detail
