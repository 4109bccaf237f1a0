#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

#include "base/fork_guard.hpp"
#include "context/context.hpp"
#include "task/pin.hpp"
#include "vthread/thread/thread_control.hpp"

namespace bobbin::detail {

/// pin(), for a caller that may be no virtual thread, and may have interrupted the runtime.
inline void pin_in_libc(PinReason reason) noexcept {
  ThreadControl* thread = current_virtual_thread();
  if (thread == nullptr) return;
  if (thread->libc_pins++ == 0) thread->pin_reason.store(reason, std::memory_order_relaxed);
  pin(thread->context, name_of(reason));
}

/// Does nothing on a thread that frees a lock which another took.
inline void unpin_in_libc() noexcept {
  ThreadControl* thread = current_virtual_thread();
  if (thread == nullptr || thread->libc_pins == 0) return;
  unpin(thread->context);
  if (--thread->libc_pins == 0) thread->pin_reason.store(PinReason::kNone, std::memory_order_relaxed);
}

class [[nodiscard]] LibcPin : Immovable {
 public:
  explicit LibcPin(PinReason reason) noexcept { pin_in_libc(reason); }
  ~LibcPin() { unpin_in_libc(); }
};

/// Returns `call()`, the error number of a call of libc's on a lock that the kernel or another process takes part in.
/// Such a lock records its owner's id. The kernel does not know a virtual thread's, so the call uses the carrier's.
template <class Call>
int with_kernel_id(const Call& call) {
  const ThreadContext* context = own_context();
  if (context == nullptr || !context->is_virtual || uses_pthread_contexts || is_forked_child()) return call();
  int error = 0;
  as_carrier([&] { error = call(); });
  return error;
}

/// Takes such a lock by `acquire`. The caller stays pinned while it holds the lock.
template <class Acquire>
int acquire_pinned(const Acquire& acquire) {
  pin_in_libc(PinReason::kKernelLock);
  const int error = with_kernel_id(acquire);
  if (error != 0 && error != EOWNERDEAD) unpin_in_libc();
  return error;
}

template <class Release>
int release_pinned(const Release& release) {
  const int error = with_kernel_id(release);
  if (error == 0) unpin_in_libc();
  return error;
}

}  // namespace bobbin::detail
