#pragma once

#include "diag/dump/snapshot.hpp"
#include "diag/stacks/stack_image.hpp"
#include "vthread/thread/thread_control.hpp"

// Nothing is stopped. The caller holds the lock of the thread's shard of the registry, which keeps the thread and its
// stack alive, but it goes on running.

namespace bobbin::detail {

enum class ParkedStacks : bool { kSkip, kRead };

struct VirtualSample {
  ThreadSnapshot thread;       // without what refers to other parts of a Snapshot
  StackImage stack{};          // empty if it is mounted, has not begun, or kept moving
  Carrier* carrier = nullptr;  // that it is mounted on
};

[[nodiscard]] VirtualSample sample_virtual_thread(const ThreadControl& thread, ParkedStacks parked);

/// What glibc's locks know it by. 0 if it has not begun, or has been put away.
[[nodiscard]] pid_t libc_id_of(const ThreadControl& thread) noexcept;

}  // namespace bobbin::detail
