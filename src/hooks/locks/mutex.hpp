#pragma once

#include <pthread.h>

#include <cstddef>

#include "hooks/locks/lock_owners.hpp"
#include "hooks/locks/word_lock.hpp"

namespace bobbin::detail {

/// A pthread_mutex_t as the hooks use it. Only `kind` is glibc's, which its initializers set.
struct [[gnu::may_alias]] HookedMutex {
  // Flags in `kind`: robust, priority inheritance, priority ceiling, process-shared. The kernel or another process
  // takes part in such a mutex, so it is left to libc. So is a destroyed one, which has them all.
  static constexpr int kForeign = 16 | 32 | 64 | 128;
  static constexpr int kType = 3;

  [[nodiscard]] static HookedMutex& at(pthread_mutex_t* mutex) noexcept {
    return *reinterpret_cast<HookedMutex*>(mutex);
  }

  [[nodiscard]] bool is_foreign() const noexcept { return (kind & kForeign) != 0; }
  [[nodiscard]] bool is_recursive() const noexcept { return (kind & kType) == PTHREAD_MUTEX_RECURSIVE; }
  [[nodiscard]] bool checks_owner() const noexcept {
    return is_recursive() || (kind & kType) == PTHREAD_MUTEX_ERRORCHECK;
  }
  [[nodiscard]] bool is_callers() const noexcept {
    return owner.load(std::memory_order_relaxed) == current_context().id;
  }

  WordLock lock;
  std::uint32_t reentries;
  std::uint64_t unused;
  int kind;
  std::atomic<std::uint64_t> owner;  // this_thread::id(); relaxed, since only that thread finds its own here
};

static_assert(offsetof(HookedMutex, kind) == offsetof(pthread_mutex_t, __data.__kind));
static_assert(offsetof(HookedMutex, owner) == kMutexOwnerOffset);
static_assert(sizeof(HookedMutex) <= sizeof(pthread_mutex_t));

/// pthread_mutex_lock() and its timed forms, on behalf of `caller`.
int lock_mutex(pthread_mutex_t* mutex, Caller caller, TimeLimit limit = {});

}  // namespace bobbin::detail
