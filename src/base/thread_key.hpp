#pragma once

#include <pthread.h>

#include <atomic>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"

namespace bobbin::detail {

/// A pthread key that is made on first use and never deleted. Its destructor runs as a thread ends, after those of the
/// thread's `thread_local` variables, and not when the process exits. Declare it `constinit`.
class ThreadKey {
 public:
  constexpr explicit ThreadKey(void (*destructor)(void*)) noexcept : destructor_(destructor) {}

  /// Has the destructor called with `value` when the calling thread ends, unless that is null.
  void set(void* value) noexcept {
    if (!is_made_.load(std::memory_order_acquire)) make();
    pthread_setspecific(key_, value);
  }

 private:
  [[gnu::noinline]] void make() noexcept {
    const LockGuard guard(lock_);
    if (is_made_.load(std::memory_order_relaxed)) return;
    if (pthread_key_create(&key_, destructor_) != 0) {
      panic("the process has used up its PTHREAD_KEYS_MAX thread-specific keys");
    }
    is_made_.store(true, std::memory_order_release);
  }

  void (*destructor_)(void*);
  Lock lock_;
  std::atomic<bool> is_made_{false};
  pthread_key_t key_ = 0;
};

}  // namespace bobbin::detail
