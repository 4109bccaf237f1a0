#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <bobbin/base/time.hpp>

#include "trace/wait_status.hpp"

// The registry of platform threads that have used bobbin. Virtual threads are in their scheduler's.
//
// A thread may first use bobbin inside an allocator, or after its last destructor has run. So registering calls neither
// malloc nor pthread, and a record is reused only once the kernel says that its thread is gone. A record can outlive
// its thread, so `stop_slot` must be read through the kernel, which fails where a plain load would crash.

namespace bobbin::detail {

/// In bytes. A longer name is cut off.
inline constexpr std::size_t kLongestPublishedName = 143;

struct RegisteredThread {
  pid_t kernel_id = 0;
  std::uint64_t id = 0;  // as this_thread::id() gives it
  std::string name;      // empty unless it was published
  WaitStatus wait;
  Deadline waiting_since;
  const char* executor = nullptr;   // its label
  const void* stop_slot = nullptr;  // where it keeps the address of its task's stop state
};

// For the calling platform thread. Without room for a record, they do nothing.

/// Call it again after a fork, which changes the kernel's id.
void register_platform_thread(std::uint64_t id, const void* stop_slot) noexcept;
void publish_platform_thread_name(std::string_view name) noexcept;
void publish_platform_executor(const char* label) noexcept;

/// For a thread that is about to sleep in the kernel.
void publish_platform_wait(const WaitStatus& wait) noexcept;
void withdraw_platform_wait() noexcept;

/// For a forked child with one thread, whose parent's other threads may have held the registry's lock.
void forget_platform_threads() noexcept;

/// By id, so the last with a given `kernel_id` is the one that has it now. Some may have ended.
[[nodiscard]] std::vector<RegisteredThread> registered_threads();

}  // namespace bobbin::detail
