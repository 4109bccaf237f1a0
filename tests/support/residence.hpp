#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include <bobbin/park/sleep.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

// Where a virtual thread and its stack are.

namespace bobbin::test {

/// Whether the page of `address` uses memory.
inline bool is_in_memory(const void* address) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  unsigned char state = 0;
  return mincore(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) / page * page), 1, &state) == 0 &&
         (state & 1U) != 0;
}

/// For a thread that may migrate, in a scheduler with another carrier. Has a thread seize the caller's carrier during
/// `wait`, and returns after a `wait` that ended on another.
inline void migrate_during(const std::function<void()>& wait = this_thread::yield) {
  for (bool has_moved = false; !has_moved;) {
    const pid_t home = gettid();
    const auto is_back = std::make_shared<std::atomic<bool>>(false);
    start_virtual_thread([home, is_back] {
      while (gettid() == home && !*is_back) {
      }
    }).detach();
    wait();
    has_moved = gettid() != home;
    *is_back = true;
  }
}

}  // namespace bobbin::test
