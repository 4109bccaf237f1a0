#pragma once

#include <sys/types.h>

#include <cstdint>

#include "trace/wait_status.hpp"

namespace bobbin::detail {

/// Nobody, or else a thread by one of its two numbers.
struct LockHolder {
  std::uint64_t id = 0;
  pid_t libc_id = 0;  // for a mutex that glibc itself implements

  bool operator==(const LockHolder&) const = default;

  [[nodiscard]] bool is(std::uint64_t thread_id, pid_t libc_id_of_thread) const noexcept {
    return id != 0 ? id == thread_id : libc_id != 0 && libc_id == libc_id_of_thread;
  }
};

/// Whether the wait is for something that one thread holds at a time, or that many may hold to read. As in a
/// ThreadSnapshot, an object without a reason is one of glibc's own mutexes.
[[nodiscard]] bool is_for_lock(const WaitStatus& wait) noexcept;

/// Who holds that lock, other than to read. It is read through the kernel, so it may be gone, and the answer is then
/// wrong. Safe in a signal handler.
[[nodiscard]] LockHolder holder_of(const WaitStatus& wait) noexcept;

}  // namespace bobbin::detail
