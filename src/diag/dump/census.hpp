#pragma once

#include "diag/dump/snapshot.hpp"
#include "diag/stacks/stack_table.hpp"
#include "diag/stacks/virtual_sample.hpp"

// The steps of take_snapshot(), in their order.

namespace bobbin::detail {

/// Adds the carriers and their threads. A mounted thread is left as running, with no stack.
void count_virtual_threads(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked);

/// Adds the platform threads, and gives each mounted thread what its carrier is found to be doing.
void count_platform_threads(Snapshot& snapshot, StackTable& stacks);

/// Adds the executors and scopes, puts each thread in its container, and finds the owners of what threads wait for.
/// The threads are in order by now.
void relate_threads(Snapshot& snapshot);

/// Without the hooks, nothing notes who runs an initializer. This finds the threads that are blocked behind one, and
/// its thread, once the stacks have their names.
void find_initializers_in_stacks(Snapshot& snapshot);

}  // namespace bobbin::detail
