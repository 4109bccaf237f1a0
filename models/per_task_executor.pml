// Submit and shutdown in the per-task executor. Mirrors src/executor/virtual_thread_executor.cpp, and the shutdown in
// src/pool/service/service_core.cpp.
//
// Three jobs, two at a time, go to an executor with no limit. Or all three go at once to an executor with a limit of
// one, where a queued job may be cancelled. A thread is listed in either of two shards, and one may fail to start. The
// executor is shut down in either way, at any time, and released with or without waiting. Asserts that the limit holds,
// that no job waits below it, that shutdown_now() stops every job that it does not drain, that the executor terminates
// once, after its last job, and that the core is freed and never touched after.
//
// WITHOUT_LOCKED_STATE_CHECK    use_after_free  try_register_new() reads the state before it takes the shard's lock
// WITHOUT_LOCKED_CHECK_AT_EXIT  hang            unregister() reads the state before it takes the shard's lock
// WITHOUT_KEEPING_CORE          use_after_free  unregister() takes no reference for try_terminate()
// WITHOUT_SELF_REFERENCE        use_after_free  the core has no `self_`
// WITHOUT_CLEARING_JOB          use_after_free  unassign() leaves `thread.job` set
// WITHOUT_FINISH_IN_UNDO        hang            a thread that did not start stays listed
// WITHOUT_START_AFTER_JOB       left_undone     run_job() does not start_queued()
// WITHOUT_START_IN_UNDO         left_undone     undo() does not start_queued()
// WITHOUT_START_AFTER_FAILURE   left_undone     start_queued() gives up when a thread fails to start
// WITHOUT_LOCKED_REGISTER       wrong_result    start_or_fail_next() releases the lock before register_thread()

#include "lib/faults.pml"
#include "lib/lock.pml"

#define JOBS 3
#define SHARDS 2
#define kUnbounded 0
#define bit(index) (1 << (index))
#define has_limit() (max_size != kUnbounded)

mtype = { kRunning, kShutDown, kStopping };

// A job and its thread are known by one bit, the same in each of these sets.
typedef Shard { bool is_locked; byte threads }
Shard shards_[SHARDS];
byte queue_, is_assigned, is_alive, is_stopped;
byte is_started, is_dropped;  // for a job that has left the queue

mtype state_ = kRunning;
bool lock_, has_terminator, terminated_;
byte max_size, running_;  // without a limit `running_` is only reported, so it is left at 0
byte references = 1;      // to the core: the service's, and then its own and those of callers

bool will_stop, is_first_over, start_may_fail = true;

inline touch_core() { check(use_after_free, references > 0) }
inline lock_core() { atomic { lock(lock_); touch_core() } }
inline lock_shard() { atomic { lock(shards_[shard].is_locked); touch_core() } }

// next_shard() may give either.
inline choose_shard() { if :: shard = 0 :: shard = 1 fi }

inline try_terminate() {
  atomic { lock_core(); is_drained = !has_terminator && !queue_ }
  for (shard in shards_) { atomic { !shards_[shard].is_locked -> is_drained = is_drained && !shards_[shard].threads } }
  atomic { has_terminator = has_terminator || is_drained; unlock(lock_); shard = 0 }
  if
  :: is_drained ->
#ifndef WITHOUT_SELF_REFERENCE
    references--;
#endif
    atomic { touch_core(); check(done_twice, !terminated_); terminated_ = true; is_drained = false }
  :: else
  fi
}

inline register_thread(thread) {
  shards_[shard].threads = shards_[shard].threads | thread;
  is_assigned = is_assigned | thread;
  is_alive = is_alive | thread;
  running_ = running_ + has_limit();
  check(wrong_result, running_ <= max_size);
  shard = 0
}

inline try_register_new() {
  choose_shard();
#ifndef WITHOUT_LOCKED_STATE_CHECK
  lock_shard();
  has_thread = (state_ == kRunning);
#else
  has_thread = (state_ == kRunning);
  lock_shard();
#endif
  atomic { unlock(shards_[shard].is_locked); if :: has_thread -> register_thread(job) :: else -> shard = 0 fi }
}

// With a limit, a thread is registered under the executor's lock and then a shard's. That is one step, which waits
// until both are free.
#define can_lock_both() (!lock_ && !(shards_[0].is_locked && shards_[1].is_locked))

inline register_with_limit(thread) {
  if :: !shards_[0].is_locked -> shard = 0 :: !shards_[1].is_locked -> shard = 1 fi;
  register_thread(thread)
}

// It includes the end of the Job.
inline unassign(thread) {
  atomic {
    !shards_[(shards_[1].threads & thread) != 0].is_locked;
    touch_core();
#ifndef WITHOUT_CLEARING_JOB
    is_assigned = is_assigned & ~thread;
#endif
    is_alive = is_alive & ~thread; is_stopped = is_stopped & ~thread
  }
  atomic { !has_limit() || !lock_ -> touch_core(); running_ = running_ - has_limit() }
}

inline unregister(thread) {
#ifndef WITHOUT_LOCKED_CHECK_AT_EXIT
  atomic { shard = (shards_[1].threads & thread) != 0; lock_shard() }
  is_kept = (state_ != kRunning);
#else
  atomic { shard = (shards_[1].threads & thread) != 0; is_kept = (state_ != kRunning) }
  lock_shard();
#endif
  atomic {
    touch_core();
    shards_[shard].threads = shards_[shard].threads & ~thread;
    is_kept = is_kept && !shards_[shard].threads;
#ifndef WITHOUT_KEEPING_CORE
    references = references + is_kept;
#endif
    unlock(shards_[shard].is_locked);
    shard = 0
  }
  if
  :: is_kept ->
    try_terminate();
#ifndef WITHOUT_KEEPING_CORE
    atomic { references--; is_kept = false }
#endif
  :: else
  fi
}

// Jobs are alike, so it takes the one with the lowest bit.
inline pop() { next = queue_ & -queue_; queue_ = queue_ & ~next }

inline start_queued() {
  do
  :: atomic { !has_limit() || (!lock_ && (!queue_ || running_ == max_size)) -> touch_core(); break }
#ifndef WITHOUT_LOCKED_REGISTER
  :: atomic { can_lock_both() && queue_ && running_ < max_size -> touch_core(); pop(); register_with_limit(next) }
#else
  :: atomic { !lock_ && queue_ && running_ < max_size -> touch_core(); pop() }
    atomic { register_with_limit(next) }
#endif
    if
    :: atomic { is_started = is_started | next; next = 0 }
    :: atomic { start_may_fail -> start_may_fail = false }
      unassign(next);
      unregister(next);
      atomic { is_dropped = is_dropped | next; next = 0 }
#ifdef WITHOUT_START_AFTER_FAILURE
      break
#endif
    fi
  od
}

inline admit() {
  if
  :: !has_limit() -> try_register_new()
  :: atomic {
      has_limit() && can_lock_both();
      if
      :: state_ != kRunning
      :: state_ == kRunning && (running_ == max_size || queue_) -> queue_ = queue_ | job; is_queued = true
      :: else -> register_with_limit(job); has_thread = true
      fi
    }
  fi
}

// Whether the job is cancelled is chosen first, so that a cancel cannot make up for a thread that is never started.
inline wait_in_queue() {
  if
  :: atomic { !lock_ -> is_dropped = is_dropped | (queue_ & job); queue_ = queue_ & ~job }  // withdraw()
  :: skip
  fi;
  atomic {
    (is_started | is_dropped) & job;
    has_thread = (is_started & job) != 0;
    is_started = is_started & ~job; is_dropped = is_dropped & ~job
  }
}

inline run_job() {
  atomic { !will_stop || is_stopped & job -> check(too_early, !terminated_) }  // the job's body
  unassign(job);
#ifndef WITHOUT_START_AFTER_JOB
  start_queued();
#endif
  unregister(job)
}

inline undo() {
  unassign(job);
#ifndef WITHOUT_START_IN_UNDO
  start_queued();
#endif
#ifndef WITHOUT_FINISH_IN_UNDO
  unregister(job)
#endif
}

// First a submitter, which holds a reference to the core, and then the job's thread, which holds none.
proctype task(byte job) {
  byte shard, next;
  bool has_thread, is_queued, is_kept, is_drained;
  job != bit(2) || has_limit() || is_first_over;
  admit();
  if
  :: atomic { has_thread && start_may_fail -> start_may_fail = false; has_thread = false }
    undo();
    references--
  :: references--
  fi;
  if :: is_queued -> is_queued = false; wait_in_queue() :: else fi;
  if :: has_thread -> run_job() :: else fi;
  atomic { is_first_over = is_first_over || (job == bit(0) && !has_limit()); job = 0; has_thread = false }
}

inline begin_stopping() {
  state_ = kStopping;
  for (shard in shards_) {
    atomic {
      !shards_[shard].is_locked;
      check(use_after_free, !(shards_[shard].threads & is_assigned & ~is_alive));
      is_stopped = is_stopped | (shards_[shard].threads & is_assigned)
    }
  }
}

// With `will_stop`, each job runs until it is stopped. `timeout` holds once no other process can move.
init {
  byte shard;
  bool is_drained;
  atomic {
#ifndef WITHOUT_SELF_REFERENCE
    references++;
#endif
    if :: max_size = kUnbounded :: max_size = 1 fi;
    if :: skip :: will_stop = true fi;
    for (shard : 0 .. JOBS - 1) { references++; run task(bit(shard)) }
  }
  if :: skip; timeout; check(left_undone, !queue_ || running_ == max_size) :: skip fi;
  if
  :: atomic { !will_stop && !lock_ -> state_ = kShutDown }
  :: atomic { will_stop -> lock(lock_) }
    begin_stopping();
    atomic { is_dropped = is_dropped | queue_; queue_ = 0; unlock(lock_) }
  fi;
  try_terminate();
  if :: skip; terminated_ :: skip fi;  // a job that destroys its own executor cannot wait
  references--;
  timeout;
  check(left_undone, terminated_ && references == 0)
}
