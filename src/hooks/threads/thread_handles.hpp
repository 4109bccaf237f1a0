#pragma once

#include <pthread.h>

namespace bobbin::detail {

/// Whether `thread`, which has not been joined or has not ended, is what pthread_self() gives on a virtual thread.
[[nodiscard]] bool is_virtual_handle(pthread_t thread) noexcept;

}  // namespace bobbin::detail
