#include "base/thread_exit.hpp"

#include <pthread.h>

#include <optional>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"

namespace bobbin::detail {
namespace {

constinit thread_local ThreadExitHook* armed_hooks = nullptr;

// glibc runs the destructors of keys after those of thread_local variables.
pthread_key_t exit_key(void (*destructor)(void*)) noexcept {
  static constinit Lock lock;
  static constinit std::optional<pthread_key_t> key;
  const LockGuard guard(lock);
  if (!key && pthread_key_create(&key.emplace(), destructor) != 0) {
    panic("the process has used up its PTHREAD_KEYS_MAX thread-specific keys");
  }
  return *key;
}

}  // namespace

void ThreadExitHook::enlist() noexcept {
  if (armed_hooks == nullptr) pthread_setspecific(exit_key(run_all), this);
  armed_ = true;
  next_ = armed_hooks;
  armed_hooks = this;
}

void ThreadExitHook::run_all(void* /*unused*/) noexcept {
  while (ThreadExitHook* hook = armed_hooks) {
    armed_hooks = hook->next_;
    hook->armed_ = false;
    hook->function_();
  }
}

}  // namespace bobbin::detail
