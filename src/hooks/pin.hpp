#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

#include "task/pin.hpp"

namespace bobbin::detail {

/// pin(), for a caller that may be no virtual thread, and may have interrupted the runtime.
inline void pin_in_libc(PinReason reason) noexcept {
  ThreadContext* context = mounted_context();
  if (context == nullptr || !context->is_virtual) return;
  if (context->libc_pins++ == 0) context->pin_reason.store(reason, std::memory_order_relaxed);
  pin(*context, name_of(reason));
}

/// Does nothing on a thread that frees a lock which another took.
inline void unpin_in_libc() noexcept {
  ThreadContext* context = mounted_context();
  if (context == nullptr || context->libc_pins == 0) return;
  unpin(*context);
  if (--context->libc_pins == 0) context->pin_reason.store(PinReason::kNone, std::memory_order_relaxed);
}

class [[nodiscard]] LibcPin : Immovable {
 public:
  explicit LibcPin(PinReason reason) noexcept { pin_in_libc(reason); }
  ~LibcPin() { unpin_in_libc(); }
};

/// Takes a lock that belongs to the platform thread, by `acquire`, which returns an error number. The caller stays
/// pinned while it holds the lock.
template <class Acquire>
int acquire_pinned(PinReason reason, const Acquire& acquire) {
  pin_in_libc(reason);
  const int error = acquire();
  if (error != 0 && error != EOWNERDEAD) unpin_in_libc();
  return error;
}

/// The reverse. `error` is the result of freeing the lock.
inline int unpin_after_release(int error) noexcept {
  if (error == 0) unpin_in_libc();
  return error;
}

}  // namespace bobbin::detail
