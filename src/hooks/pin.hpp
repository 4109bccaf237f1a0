#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// Keeps the calling virtual thread on its carrier until unpin(). The outermost reason is the one that is reported.
inline void pin(PinReason reason) noexcept {
  ThreadContext* context = mounted_context;
  if (context == nullptr || !context->is_virtual) return;
  ++context->pins;
  if (context->libc_pins++ == 0) context->pin_reason.store(reason, std::memory_order_relaxed);
}

/// Does nothing on a thread that frees a lock which another took.
inline void unpin() noexcept {
  ThreadContext* context = mounted_context;
  if (context == nullptr || context->libc_pins == 0) return;
  if (--context->libc_pins == 0) context->pin_reason.store(PinReason::kNone, std::memory_order_relaxed);
  --context->pins;
}

class [[nodiscard]] Pin : Immovable {
 public:
  explicit Pin(PinReason reason) noexcept { pin(reason); }
  ~Pin() { unpin(); }
};

/// Takes a lock that belongs to the platform thread, by `acquire`, which returns an error number. The caller stays
/// pinned while it holds the lock.
template <class Acquire>
int acquire_pinned(PinReason reason, const Acquire& acquire) {
  pin(reason);
  const int error = acquire();
  if (error != 0 && error != EOWNERDEAD) unpin();
  return error;
}

/// The reverse. `error` is the result of freeing the lock.
inline int unpin_after_release(int error) noexcept {
  if (error == 0) unpin();
  return error;
}

}  // namespace bobbin::detail
