#pragma once

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// Destroys the ThreadLocal values of the calling thread, whose context is `context`, and any that those create.
void destroy_local_values(ThreadContext& context) noexcept;

}  // namespace bobbin::detail
