#pragma once

#include <cstdint>
#include <ctime>

namespace bobbin::detail {

/// A futex wait from which pthread_cancel() unwinds the thread. Returns 0 or the negated error number.
long futex_wait_cancellably(const void* word, int operation, std::uint32_t expected, const timespec* until);

}  // namespace bobbin::detail
