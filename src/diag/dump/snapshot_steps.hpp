#pragma once

#include "diag/dump/snapshot.hpp"
#include "diag/stacks/stack_table.hpp"
#include "diag/stacks/virtual_sample.hpp"

// The steps of take_snapshot(), in their order.

namespace bobbin::detail {

/// Adds the carriers and their threads. A mounted thread is left as running, with no stack.
void collect_virtual_threads(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked);

/// Adds the platform threads, and gives each mounted thread what its carrier is found to be doing.
void collect_platform_threads(Snapshot& snapshot, StackTable& stacks);

/// Adds the executors and scopes, puts each thread in its container, and finds the owners of what threads wait for. The
/// threads must be sorted by id.
void relate_threads(Snapshot& snapshot);

/// Without the hooks, nothing records which thread runs a static's initializer or a call_once(). This infers the
/// waiters and the owner from the stacks, which must be symbolised.
void find_initializers_in_stacks(Snapshot& snapshot);

}  // namespace bobbin::detail
