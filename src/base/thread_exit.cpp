#include "base/thread_exit.hpp"

#include <threads.h>

#include <optional>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"

namespace bobbin::detail {
namespace {

constinit thread_local ThreadExitHook* armed_hooks = nullptr;

// glibc runs the destructors of keys after those of thread_local variables. The key is C11's, because the hooks give
// each virtual thread its own values of pthread's.
tss_t exit_key(void (*destructor)(void*)) noexcept {
  static constinit Lock lock;
  static constinit std::optional<tss_t> key;
  const LockGuard guard(lock);
  if (!key && tss_create(&key.emplace(), destructor) != thrd_success) {
    panic("the process has used up its PTHREAD_KEYS_MAX thread-specific keys");
  }
  return *key;
}

}  // namespace

void ThreadExitHook::enlist() noexcept {
  if (armed_hooks == nullptr) tss_set(exit_key(run_all), this);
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
