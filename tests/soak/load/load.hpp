#pragma once

#include "soak/trial.hpp"

namespace bobbin::soak {

/// What a task does: a little of something, at random. It may wait, and may throw PlannedFailure.
void chore();

/// Nothing, a yield or a short sleep.
void dawdle();

/// One of the executors that last.
[[nodiscard]] ExecutorService& any_executor(Trial& trial);

// threads.cpp
void tree_of_threads(Trial& trial);
void short_lived_scheduler(Trial& trial);
void task_scope(Trial& trial);

// sync.cpp
void mutexes(Trial& trial);
void condition(Trial& trial);
void semaphore(Trial& trial);
void queues(Trial& trial);

// sockets.cpp
void connection(Trial& trial);

// executors.cpp
void lasting_executor(Trial& trial);
void short_lived_executor(Trial& trial);
void scheduled_tasks(Trial& trial);
void batch(Trial& trial);
void fork_and_join(Trial& trial);

// futures.cpp
void chain_of_stages(Trial& trial);
void combinators(Trial& trial);
void promise_race(Trial& trial);

}  // namespace bobbin::soak
