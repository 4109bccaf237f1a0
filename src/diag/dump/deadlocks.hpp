#pragma once

#include <cstdint>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>

#include "diag/dump/snapshot.hpp"

namespace bobbin::detail {

/// The cycles among the threads that `counts` accepts. A thread cannot go on without
///   - the owner of what it waits for without a time limit;
///   - every task of a scope or an executor whose end it waits for in the same way;
///   - any one thread of an executor, if it waits in the same way for a task in that executor's queue;
///   - a thread that holds a carrier, if it can get no other.
/// Cycles that share a thread are one. In a plain cycle the lowest id is first, and each thread needs the next.
[[nodiscard]] std::vector<std::vector<std::uint64_t>> find_deadlocks(const Snapshot& snapshot,
                                                                     FunctionRef<bool(const ThreadSnapshot&)> counts);

/// Whether each of `threads` has ended, is `needed`, or depends on `needed` by the rules above, directly or not. A wait
/// for a future or a fork whose thread is unknown counts as depending on it.
[[nodiscard]] bool all_need(const Snapshot& snapshot, const std::vector<std::uint64_t>& threads, std::uint64_t needed);

}  // namespace bobbin::detail
