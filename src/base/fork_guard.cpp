#include "base/fork_guard.hpp"

#include <pthread.h>

#include <string>

#include <bobbin/base/errors.hpp>

namespace bobbin::detail {

void throw_forked_child() { throw Error(std::string(kForkedChildMessage)); }

void watch_for_forks() noexcept {
  // Two first callers may both register. That is harmless, and neither returns before a handler is in place.
  static constinit std::atomic<bool> watching{false};
  if (watching.load(std::memory_order_acquire)) return;
  const int error = pthread_atfork(nullptr, nullptr, [] { forked_child.store(true, std::memory_order_relaxed); });
  if (error == 0) watching.store(true, std::memory_order_release);
}

}  // namespace bobbin::detail
