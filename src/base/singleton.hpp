#pragma once

#include <atomic>

#include <bobbin/base/detail/lock.hpp>

namespace bobbin::detail {

/// An object that is made on first use and never destroyed. Declare it `constinit`: a function-local static would take
/// an initialisation guard, which the hooks intercept.
template <class T>
class Singleton {
 public:
  /// `make` returns a new T, and runs under a lock. If it throws, the next call tries again.
  template <class Make>
  T& get(const Make& make) {
    if (T* made = object_.load(std::memory_order_acquire)) return *made;
    const LockGuard guard(lock_);
    if (object_.load(std::memory_order_relaxed) == nullptr) object_.store(make(), std::memory_order_release);
    return *object_.load(std::memory_order_relaxed);
  }

 private:
  Lock lock_;
  std::atomic<T*> object_{nullptr};
};

}  // namespace bobbin::detail
