#pragma once

#include "diag/snapshot.hpp"
#include "diag/stack_table.hpp"

// The steps of take_snapshot(), in their order.

namespace bobbin::detail {

enum class ParkedStacks : bool { kSkip, kRead };

/// Adds the carriers and their threads. A mounted thread is left as running, with no stack.
void count_virtual_threads(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked);

/// Adds the platform threads, and gives each mounted thread what its carrier is found to be doing.
void count_platform_threads(Snapshot& snapshot, StackTable& stacks);

/// Adds the executors and scopes, puts each thread in its container, and finds the owners of what threads wait for.
/// The threads are in order by now.
void relate_threads(Snapshot& snapshot);

}  // namespace bobbin::detail
