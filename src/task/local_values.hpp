#pragma once

#include <bobbin/base/detail/function_ref.hpp>

namespace bobbin::detail {

class LocalKey;

/// Visits every ThreadLocal, under a lock that keeps it alive.
void for_each_local_key(FunctionRef<void(LocalKey&)> visit);

/// Destroys the ThreadLocal values of the calling thread, and any that those create, sooner than its end would.
void destroy_local_values() noexcept;

/// The same, as the destructor of a key.
void destroy_local_values_at_exit(void* values) noexcept;

}  // namespace bobbin::detail
