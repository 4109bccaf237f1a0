#pragma once

#include <sys/types.h>

#include <cstdint>

#include "trace/wait_status.hpp"

namespace bobbin::detail {

/// A thread, by its bobbin id or by its glibc id. Both are 0 if nobody holds the lock.
struct LockHolder {
  std::uint64_t id = 0;
  pid_t libc_id = 0;  // for a mutex that glibc itself implements

  bool operator==(const LockHolder&) const = default;

  [[nodiscard]] bool is(std::uint64_t thread_id, pid_t libc_id_of_thread) const noexcept {
    return id != 0 ? id == thread_id : libc_id != 0 && libc_id == libc_id_of_thread;
  }
};

/// Whether the wait is for a mutex, a reader-writer lock or an initializer. As in a ThreadSnapshot, an object without a
/// reason is one of glibc's own mutexes.
[[nodiscard]] bool is_for_lock(const WaitStatus& wait) noexcept;

/// The exclusive holder of the lock that `wait` is for. The lock is read through the kernel, so one that has been
/// destroyed gives a wrong answer and no crash. Safe in a signal handler.
[[nodiscard]] LockHolder holder_of(const WaitStatus& wait) noexcept;

}  // namespace bobbin::detail
