#include "diag/dump/lock_holders.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include <bobbin/sync/mutex.hpp>
#include <bobbin/sync/shared_mutex.hpp>

#include "diag/stacks/stack_image.hpp"
#include "hooks/locks/lock_owners.hpp"
#include "trace/initializers.hpp"

namespace bobbin::detail {
namespace {

// Mutex and SharedMutex are one word each, so the owner can be read from a copy.
template <class Lockable>
std::uint64_t owner_of_copy(std::uintptr_t lock) noexcept {
  static_assert(sizeof(Lockable) == sizeof(std::uint64_t) && std::is_trivially_destructible_v<Lockable>);
  Lockable copy;
  return read_own_memory(lock, std::as_writable_bytes(std::span(&copy, 1))) == sizeof copy ? copy.owner() : 0;
}

}  // namespace

bool is_for_lock(const WaitStatus& wait) noexcept {
  using enum WaitReason;
  constexpr WaitReason kLocks[]{kNone, kMutex, kSharedMutex, kPthreadMutex, kPthreadRwlock, kInitializer};
  return wait.object != nullptr && std::ranges::find(kLocks, wait.reason) != std::end(kLocks);
}

LockHolder holder_of(const WaitStatus& wait) noexcept {
  const auto lock = reinterpret_cast<std::uintptr_t>(wait.object);
  switch (wait.reason) {
    case WaitReason::kNone:  // glibc's mutex starts with its futex, and notes its owner for debuggers
      return {.libc_id = read_own<pid_t>(lock + offsetof(pthread_mutex_t, __data.__owner)).value_or(0)};
    case WaitReason::kMutex:
      return {.id = owner_of_copy<Mutex>(lock)};
    case WaitReason::kSharedMutex:
      return {.id = owner_of_copy<SharedMutex>(lock)};
    case WaitReason::kPthreadMutex:
      return {.id = read_own<std::uint64_t>(lock + kMutexOwnerOffset).value_or(0)};
    case WaitReason::kPthreadRwlock:  // rounds down, since a writer may wait on the lock's second 32-bit word
      return {.id = read_own<std::uint64_t>(lock - (lock % alignof(std::uint64_t)) + kRwlockWriterOffset).value_or(0)};
    case WaitReason::kInitializer:
      return {.id = find_initializer(wait.object)};
    default:
      return {};
  }
}

}  // namespace bobbin::detail
