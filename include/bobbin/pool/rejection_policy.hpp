#pragma once

#include <functional>
#include <variant>

#include <bobbin/base/time.hpp>
#include <bobbin/task/job.hpp>

namespace bobbin {

/// The submitter gets a Rejected that says which executor refused the task, why, and how full it was.
struct AbortPolicy {};

/// The submitter runs the task itself, without the executor's hooks, and so is slowed down. What a task given to
/// execute() throws reaches the submitter. After a shutdown it acts as DiscardPolicy.
struct CallerRunsPolicy {};

/// The task is dropped. Its future fails with Rejected at once; nothing is thrown or printed.
struct DiscardPolicy {};

/// The task that has queued longest, among those of the lowest priority, is dropped to make room. The new task is
/// dropped instead if nothing is queued, if its priority is lower still, or after a shutdown.
struct DiscardOldestPolicy {};

/// The submitter waits for room: a virtual thread parks, any other thread sleeps. It gets Rejected after `timeout` or
/// a shutdown, and Cancelled if its task is asked to stop meanwhile.
struct BlockPolicy {
  Duration timeout = Duration::forever();
};

/// What becomes of a task that an executor cannot take, because it is full or shut down, or has no thread and cannot
/// start one. A function is called on the submitter's thread, and what it throws reaches the submitter. It may run the
/// job, keep it or pass it on; a job that it destroys fails its future with Rejected.
using RejectionPolicy = std::variant<AbortPolicy, CallerRunsPolicy, DiscardPolicy, DiscardOldestPolicy, BlockPolicy,
                                     std::function<void(Job)>>;

}  // namespace bobbin
