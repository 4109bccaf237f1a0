#pragma once

#include "diag/dump/snapshot.hpp"
#include "diag/stacks/stack_image.hpp"
#include "vthread/thread/thread_control.hpp"

// The caller holds the lock of the thread's registry shard, which keeps the thread and its stack alive. The thread is
// not stopped, and may run while it is read.

namespace bobbin::detail {

enum class ParkedStacks : bool { kSkip, kRead };

struct VirtualSample {
  ThreadSnapshot thread;       // without what refers to other parts of a Snapshot
  StackImage stack{};          // empty if it is mounted, has not begun, or kept moving
  Carrier* carrier = nullptr;  // that it is mounted on
};

[[nodiscard]] VirtualSample sample_virtual_thread(const ThreadControl& thread, ParkedStacks parked);

/// The thread's owner id in glibc's locks. 0 if it is unstarted or compacted.
[[nodiscard]] pid_t libc_id_of(const ThreadControl& thread) noexcept;

}  // namespace bobbin::detail
