#pragma once

#include <bobbin/base/detail/function_ref.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

class LocalKey;

/// Visits every ThreadLocal, under a lock that keeps it alive.
void for_each_local_key(FunctionRef<void(LocalKey&)> visit);

/// Destroys the ThreadLocal values of the calling thread, whose context is `context`, and any that those create.
void destroy_local_values(ThreadContext& context) noexcept;

}  // namespace bobbin::detail
