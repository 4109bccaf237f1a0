#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

#include "task/pin.hpp"

namespace bobbin::detail {

inline constexpr const char* kKernelLock = "a process-shared, robust or priority-aware pthread object";

/// pin(), for a caller that may be no virtual thread, and may have interrupted the runtime.
inline void pin_in_libc(const char* cause) noexcept {
  ThreadContext* context = mounted_context;
  if (context == nullptr || !context->is_virtual) return;
  pin(*context, cause);
  ++context->libc_pins;
}

/// Does nothing on a thread that frees a lock which another took.
inline void unpin_in_libc() noexcept {
  ThreadContext* context = mounted_context;
  if (context == nullptr || context->libc_pins == 0) return;
  --context->libc_pins;
  unpin(*context);
}

class [[nodiscard]] LibcPin : Immovable {
 public:
  explicit LibcPin(const char* cause) noexcept { pin_in_libc(cause); }
  ~LibcPin() { unpin_in_libc(); }
};

/// Takes a lock that belongs to the platform thread, by `acquire`, which returns an error number. The caller stays
/// pinned while it holds the lock.
template <class Acquire>
int acquire_pinned(const char* cause, const Acquire& acquire) {
  pin_in_libc(cause);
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
