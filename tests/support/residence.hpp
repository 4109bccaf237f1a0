#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include <bobbin/park/sleep.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "base/platform_locals.hpp"
#include "context/context_kind.hpp"

// Where a virtual thread and its stack are.

namespace bobbin::test {

/// Whether the page of `address` uses memory.
inline bool is_in_memory(const void* address) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  unsigned char state = 0;
  return mincore(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) / page * page), 1, &state) == 0 &&
         (state & 1U) != 0;
}

/// Tells carriers apart, in the fallback too, where a thread has a kernel id of its own.
inline const void* current_carrier() { return detail::platform_locals().carrier; }

/// Whether virtual threads are pthreads in this process.
inline bool is_fallback() {
  detail::choose_context_kind();
  return detail::uses_pthread_contexts;
}

/// Repeats `wait` until the caller resumes on a different carrier. To force that, another thread keeps the caller's
/// carrier busy meanwhile. The scheduler needs a second carrier.
inline void migrate_during(const std::function<void()>& wait = this_thread::yield) {
  for (bool has_moved = false; !has_moved;) {
    const void* const home = current_carrier();
    const auto is_back = std::make_shared<std::atomic<bool>>(false);
    start_virtual_thread([home, is_back] {
      while (current_carrier() == home && !*is_back) {
      }
    }).detach();
    wait();
    has_moved = current_carrier() != home;
    *is_back = true;
  }
}

}  // namespace bobbin::test

/// Skips a test of what the fallback lacks: small stacks that give pages back, and very many threads.
#define BOBBIN_SKIP_IN_FALLBACK() \
  if (::bobbin::test::is_fallback()) GTEST_SKIP() << "virtual threads are pthreads here"
