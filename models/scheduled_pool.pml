// A ScheduledThreadPool, in which one idle worker, the leader, sleeps until the first job is due. Mirrors
// scheduled_thread_pool.cpp, pool_core.cpp and pool_worker.cpp in src/pool/thread_pool, over lib/idle_list.pml. Each
// section under the pool's lock is one step.
//
// Three jobs, due at times 2, 1 and 0, go to a pool of two workers. The last is periodic, and any one may be cancelled.
// Time advances or stands still, and the pool is shut down at any time, in either way and with any choice of what to
// cancel. Asserts that no job ends twice, that no due job waits while a worker sleeps, that at most one idle worker has
// a timer, and that the pool terminates as soon as its last job is gone.
//
// WITHOUT_UPDATE_IN_SCHEDULE   left_undone   try_schedule() does not update_leader()
// WITHOUT_UPDATE_IN_TAKE       left_undone   take_job() does not update_leader()
// WITHOUT_UPDATE_AFTER_REPEAT  left_undone   run_job() does not update_leader() for a periodic job
// WITHOUT_UPDATE_ON_REMOVAL    left_undone   on_jobs_removed() does not update_leader()
// WITHOUT_WAKING_LEADER        left_undone   update_leader() lets the leader sleep although an earlier job has come
// WITHOUT_WAKE_WHEN_EMPTY      left_undone   update_leader() does not wake every worker after the last job
// WITHOUT_CLEARING_LEADER      left_undone   wake_to_search() leaves `leader_` set
// WITHOUT_LEADER_CHECK         wrong_result  choose_step() makes a second worker the leader
// WITHOUT_STAYING_FOR_DELAYED  left_undone   after a shutdown, a worker exits although a job is not due yet
// WITHOUT_CHECK_IN_REPEAT      left_undone   try_repeat() ignores a shutdown
// WITHOUT_WAKE_ON_SHUTDOWN     left_undone   on_shutdown() leaves the idle workers asleep

#include "lib/faults.pml"
#include "lib/idle_list.pml"

#define WORKERS 2
#define JOBS 3
#define PERIODIC 2  // this job's period is 1
#define NONE WORKERS
#define LAST_TIME 2
#define kNever 9

#define min(a, b) ((a) < (b) -> (a) : (b))
#define next_due() min(due[0], min(due[1], due[2]))
#define is_shutdown() (state_ != kRunning)
#define has_timer(which) ((idle_ & bit(which)) && worker[which].idle_until != kNever)
#define has_expired(which) ((idle_ & bit(which)) && worker[which].idle_until <= now)

mtype = { kRunning, kShutDown, kStopping, kSearch, kRun, kIdle, kExit };

mtype state_ = kRunning;
bool cancels_delayed, cancels_periodic;  // at shutdown; chosen then, since nothing reads them before
bool has_terminator;
byte now;
byte due[JOBS] = kNever;  // the DelayQueue; kNever for a job that is not in it

typedef Worker { mtype step; byte idle_until }
Worker worker[WORKERS];
byte leader_ = NONE, searching_;
byte listed, pool_size;  // `workers_.all` and `workers_.size`

byte unfinished;           // a bit for each job that has been accepted, and has not yet ended or been dropped
bool is_series_cancelled;  // while the periodic job runs
bool has_shutdown_returned;

inline finish(job) { check(done_twice, unfinished & bit(job)); unfinished = unfinished & ~bit(job) }
inline drop(job) { due[job] = kNever; finish(job) }

inline try_terminate() { has_terminator = has_terminator || (is_shutdown() && listed == 0 && next_due() == kNever) }

inline wake_to_search() {
#ifndef WITHOUT_CLEARING_LEADER
  leader_ = (leader_ == chosen -> NONE : leader_);
#endif
  searching_++;
  wake(chosen);
  chosen = 0
}

inline wake_everyone() { do :: idle_ != 0 -> claim(chosen); wake_to_search() :: else -> break od; skip }

inline update_leader() {
  if
#ifndef WITHOUT_WAKE_WHEN_EMPTY
  :: next_due() == kNever && is_shutdown() -> wake_everyone()
#endif
  :: else ->
    if
#ifndef WITHOUT_WAKING_LEADER
    :: leader_ != NONE && worker[leader_].idle_until != next_due() && (idle_ & bit(leader_)) ->
      chosen = leader_; idle_ = idle_ & ~bit(chosen); wake_to_search()
#endif
    :: leader_ == NONE && next_due() != kNever && idle_ != 0 -> claim(chosen); wake_to_search()
    :: else
    fi
  fi
}

inline on_jobs_removed() {
#ifndef WITHOUT_UPDATE_ON_REMOVAL
  update_leader();
#endif
  skip
}

// Of the jobs that are due at the same time, any may have come first.
inline take_job() {
  if :: due[0] == next_due() -> job = 0 :: due[1] == next_due() -> job = 1 :: due[2] == next_due() -> job = 2 fi;
  last_due = (job == PERIODIC -> due[job] : 0);
  due[job] = kNever;
#ifndef WITHOUT_UPDATE_IN_TAKE
  update_leader()
#endif
}

inline choose_step() {
  job = 0; last_due = 0; worker[self].idle_until = kNever;
  if
  :: next_due() <= now -> take_job(); worker[self].step = kRun
#ifndef WITHOUT_STAYING_FOR_DELAYED
  :: is_shutdown() && next_due() == kNever -> pool_size--; worker[self].step = kExit
#else
  :: is_shutdown() && next_due() > now -> pool_size--; worker[self].step = kExit
#endif
  :: else ->
    if
#ifndef WITHOUT_LEADER_CHECK
    :: next_due() != kNever && leader_ == NONE -> leader_ = self; worker[self].idle_until = next_due()
#else
    :: next_due() != kNever -> leader_ = self; worker[self].idle_until = next_due()
#endif
    :: else
    fi;
    add_idle(self);
    check(wrong_result, !(has_timer(0) && has_timer(1)));
    worker[self].step = kIdle
  fi
}

#ifndef WITHOUT_CHECK_IN_REPEAT
#define may_repeat() (state_ != kStopping && !(is_shutdown() && cancels_periodic))
#else
#define may_repeat() true
#endif

// The end of run_job(). A periodic job that has been cancelled meanwhile fails to enter the queue.
inline end_job() {
  if
  :: job == PERIODIC && may_repeat() ->  // try_repeat()
    if :: is_series_cancelled -> finish(job) :: else -> due[job] = last_due + 1 fi;
    choose_step();
#ifndef WITHOUT_UPDATE_AFTER_REPEAT
    update_leader()
#endif
  :: else -> finish(job); choose_step()
  fi
}

// Only the leader has a deadline. If it is the leader no more, it has been claimed.
inline try_leave() {
  atomic {
    if :: leader_ == self -> try_remove(self, has_left) :: else fi;
    if :: has_left -> leader_ = NONE; searching_++ :: else fi
  }
}

inline end_sleep() { worker[self].step = kSearch; worker[self].idle_until = kNever; has_left = false }

active [WORKERS] proctype serve() {
  byte self = _pid, job, last_due, chosen;
  bool has_left;
end:
  do
  :: atomic { worker[self].step == kSearch -> searching_--; choose_step() }
  :: atomic { worker[self].step == kRun -> check(too_early, !has_terminator); end_job() }
  :: atomic { await_wake(self); end_sleep() }
  :: worker[self].step == kIdle && worker[self].idle_until <= now -> time_out(self); atomic { end_sleep() }
  :: atomic { worker[self].step == kExit -> listed--; worker[self].step = 0 }  // unregister_worker()
    atomic { try_terminate() }
  od
}

// ScheduledCore::schedule(), for each job in turn.
active proctype submitter() {
  byte job, chosen;
  do
  :: atomic {
      job < JOBS && !is_shutdown();
      if
      :: pool_size < WORKERS -> worker[pool_size].step = kSearch; pool_size++; listed++; searching_++
      :: else
      fi
    }
    atomic {
      if
      :: !is_shutdown() ->  // try_schedule()
        due[job] = LAST_TIME - job;
        unfinished = unfinished | bit(job);
#ifndef WITHOUT_UPDATE_IN_SCHEDULE
        update_leader()
#endif
      :: else
      fi;
      job++
    }
  :: atomic { job == JOBS || is_shutdown() -> job = 0; break }
  od
}

// ServiceCore::withdraw() finds the job only if no worker has taken it.
inline cancel(job) {
  may_cancel = false;
  is_series_cancelled = (job == PERIODIC && due[job] == kNever);
  if :: due[job] != kNever -> drop(job); on_jobs_removed() :: else fi
}

// Time may stop for good, so that a timer cannot make up for a wake-up that the shutdown has lost.
active proctype clock_and_canceller() {
  byte chosen;
  bool may_cancel = true;
  do
  :: atomic { now < LAST_TIME -> now++ }
  :: atomic { may_cancel && (unfinished & bit(0)) -> cancel(0) }
  :: atomic { may_cancel && (unfinished & bit(1)) -> cancel(1) }
  :: atomic { may_cancel && (unfinished & bit(2)) -> cancel(2) }
  :: atomic { has_shutdown_returned -> may_cancel = false; break }
  od
}

// A busy worker may stay busy for ever, so a due job needs a worker that is searching or whose timer has expired.
active proctype monitor() {
end:
  atomic { next_due() <= now && idle_ != 0 && searching_ == 0 && !has_expired(0) && !has_expired(1) ->
           check(left_undone, false) }
}

#define is_to_cancel(job) \
  (due[job] != kNever && (job == PERIODIC -> cancels_periodic : cancels_delayed && due[job] > now))

inline on_shutdown() {
  do  // take_next_to_cancel()
  :: atomic { is_to_cancel(0) -> drop(0) }
  :: atomic { is_to_cancel(1) -> drop(1) }
  :: atomic { is_to_cancel(2) -> drop(2) }
  :: !is_to_cancel(0) && !is_to_cancel(1) && !is_to_cancel(2) -> break
  od;
#ifndef WITHOUT_WAKE_ON_SHUTDOWN
  atomic { wake_everyone() }
#endif
}

init {
  byte job, chosen;
  if
  :: atomic {
      state_ = kShutDown;
      if :: cancels_delayed = true :: skip fi;
      if :: cancels_periodic = true :: skip fi
    }
  :: atomic {
      state_ = kStopping; cancels_delayed = true; cancels_periodic = true;
      for (job in due) { if :: due[job] != kNever -> drop(job) :: else fi }
      on_jobs_removed()
    }
  fi;
  on_shutdown();
  atomic { try_terminate(); has_shutdown_returned = true }
  timeout;  // holds once no other process can move
  check(left_undone, !is_to_cancel(0) && !is_to_cancel(1) && !is_to_cancel(2));
  if
  :: next_due() == kNever -> check(left_undone, has_terminator && !unfinished)
  :: else -> check(left_undone, next_due() > now && (has_timer(0) || has_timer(1)))
  fi
}
