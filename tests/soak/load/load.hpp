#pragma once

#include "soak/trial.hpp"

namespace bobbin::soak {

/// The body of a task: one short action, chosen at random. It may wait, and may throw PlannedFailure.
void random_work();

/// Nothing, a yield or a short sleep.
void maybe_pause();

/// Keeps its carrier for that long, and makes no call that could park.
void compute_for(Duration length);

/// The caller and three threads each call `step` repeatedly, sometimes pinned. One thread may be stopped on the way.
void contend(Trial& trial, const std::function<void()>& step);

/// One of the World's long-lived executors.
[[nodiscard]] ExecutorService& any_executor(Trial& trial);

// threads.cpp
void tree_of_threads(Trial& trial);
void short_lived_scheduler(Trial& trial);
void task_scope(Trial& trial);
void held_carriers(Trial& trial);

// identity.cpp
void thread_locals(Trial& trial);

// sync.cpp
void mutexes(Trial& trial);
void condition(Trial& trial);
void semaphore(Trial& trial);
void queues(Trial& trial);
void pthread_mutexes(Trial& trial);
void pthread_condition(Trial& trial);
void posix_semaphore(Trial& trial);
void once(Trial& trial);

// resources.cpp
void resource_pool(Trial& trial);

// sockets.cpp
void connection(Trial& trial);

// descriptors.cpp
void blocking_connection(Trial& trial);
void blocking_pipe(Trial& trial);
void shared_file(Trial& trial);

// diagnostics.cpp
void metrics(Trial& trial);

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
