// Submit and shutdown in a per-task executor that has no limit. Mirrors src/pool/runner_shards.cpp,
// src/executor/unlimited_task_core.cpp and the shutdown in src/pool/service/service_core.cpp.
//
// Three jobs, two at a time, go to either of two shards, and a thread may fail to start. The executor is shut down in
// either way, at any time, and let go of with or without waiting. Asserts that it terminates once, after its last job,
// that shutdown_now() stops every job that got in, that the core is freed and never touched after, and that there are
// no more places than there have been jobs at once.
//
// WITHOUT_LOCKED_STATE_CHECK  hang            hire() looks at the state before it takes the shard's lock
// WITHOUT_LOOK_AS_IT_LEAVES   hang            discharge() looks at the state before it takes the shard's lock
// WITHOUT_KEEPING_CORE        use_after_free  discharge() returns no reference
// WITHOUT_SELF_REFERENCE      use_after_free  the core does not live_until_termination()
// WITHOUT_VACATING            use_after_free  a job that has ended stays assigned
// WITHOUT_DISMISS_ON_FAILURE  hang            a thread that did not start stays listed
// WITHOUT_VACANT_BIT          wrong_result    vacate() does not set its shard's bit

#include "lib/faults.pml"
#include "lib/lock.pml"

#define JOBS 3
#define SHARDS 2
#define bit(index) (1 << (index))

mtype = { kRunning, kShutDown, kStopping };

typedef Shard { bool is_locked; byte places, active_, runners }  // `runners` has a bit for each job
Shard shards_[SHARDS];
byte vacant_;

mtype state_ = kRunning;
bool lock_, has_terminator, terminated_;
byte references = 1;  // to the core: the service's, and then its own and those of callers

byte is_assigned, is_alive, is_stopped;  // a bit for each job
bool will_stop, is_first_over, start_may_fail = true;
byte at_once, most_at_once;  // from the start of hire() to the end of vacate()

inline touch_core() { check(use_after_free, references > 0) }
inline lock_shard(which) { atomic { lock(shards_[which].is_locked); touch_core() } }

inline try_terminate() {
  atomic { lock(lock_); touch_core(); is_drained = !has_terminator }
  for (shard in shards_) { atomic { !shards_[shard].is_locked -> is_drained = is_drained && !shards_[shard].runners } }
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

// Its turn may be either shard's.
inline hire() {
  do
  :: atomic {
      seen = vacant_;
      if :: seen != bit(1) -> shard = 0 :: seen != bit(0) -> shard = 1 fi
    }
#ifndef WITHOUT_LOCKED_STATE_CHECK
    lock_shard(shard);
    is_hired = (state_ == kRunning);
#else
    is_hired = (state_ == kRunning);
    lock_shard(shard);
#endif
    atomic {
      unlock(shards_[shard].is_locked);
      if
      :: !is_hired -> at_once--; seen = 0; break
      :: is_hired && shards_[shard].active_ == shards_[shard].places && seen != 0 -> vacant_ = vacant_ & ~bit(shard)
      :: else ->
        shards_[shard].active_++;
        shards_[shard].places = shards_[shard].places + (shards_[shard].active_ > shards_[shard].places);
        shards_[shard].runners = shards_[shard].runners | job;
        is_assigned = is_assigned | job;
        is_alive = is_alive | job;
        check(wrong_result, shards_[0].places + shards_[1].places <= most_at_once);
        seen = 0;
        break
      fi
    }
  od
}

// Only the holder of a shard's lock writes its bit, so this is one step.
inline vacate() {
  atomic {
    !shards_[shard].is_locked;
    touch_core();
#ifndef WITHOUT_VACATING
    is_assigned = is_assigned & ~job;
#endif
    shards_[shard].active_--;
    at_once--;
#ifndef WITHOUT_VACANT_BIT
    vacant_ = vacant_ | bit(shard)
#endif
  }
}

inline dismiss() {
#ifndef WITHOUT_LOOK_AS_IT_LEAVES
  lock_shard(shard);
  is_kept = (state_ != kRunning);
#else
  is_kept = (state_ != kRunning);
  lock_shard(shard);
#endif
  atomic {
    touch_core();
    shards_[shard].runners = shards_[shard].runners & ~job;
    is_kept = is_kept && !shards_[shard].runners;
#ifndef WITHOUT_KEEPING_CORE
    references = references + is_kept;
#endif
    unlock(shards_[shard].is_locked)
  }
  if
  :: is_kept ->
    try_terminate();
#ifndef WITHOUT_KEEPING_CORE
    references--
#endif
  :: else
  fi
}

// admit(), by a caller that holds an Executor, and then the thread that it starts.
proctype task(byte job) {
  byte seen, shard;
  bool is_hired, is_started, is_kept, is_drained;
  atomic {
    job != bit(2) || is_first_over;
    at_once++;
    most_at_once = (at_once > most_at_once -> at_once : most_at_once)
  }
  hire();
  if
  :: atomic { is_hired -> is_started = true; references-- }
    atomic { !will_stop || is_stopped & job -> check(too_early, !terminated_) }  // the job's body
  :: atomic { is_hired && start_may_fail -> start_may_fail = false }
  :: else
  fi;
  if :: is_hired -> vacate(); atomic { is_alive = is_alive & ~job; is_stopped = is_stopped & ~job } :: else fi;
#ifndef WITHOUT_DISMISS_ON_FAILURE
  if :: is_hired -> dismiss() :: else fi;
#else
  if :: is_started -> dismiss() :: else fi;
#endif
  atomic {
    references = references - !is_started;
    is_first_over = is_first_over || job == bit(0);
    job = 0; shard = 0; is_hired = false; is_started = false; is_kept = false
  }
}

inline stop_jobs() {
  for (shard in shards_) {
    atomic {
      !shards_[shard].is_locked;
      check(use_after_free, !(shards_[shard].runners & is_assigned & ~is_alive));
      is_stopped = is_stopped | (shards_[shard].runners & is_assigned)
    }
  }
}

// With `will_stop`, each job runs until it is stopped.
init {
  byte shard;
  bool is_drained;
  atomic {
#ifndef WITHOUT_SELF_REFERENCE
    references++;
#endif
    if :: will_stop = true :: skip fi;
    for (shard : 0 .. JOBS - 1) { references++; run task(bit(shard)) }
  }
  if
  :: atomic { !will_stop && !lock_ -> state_ = kShutDown }
  :: atomic { will_stop -> lock(lock_); state_ = kStopping }
    stop_jobs();
    unlock(lock_)
  fi;
  try_terminate();
  if :: skip; terminated_ :: skip fi;  // a job that destroys its own executor cannot wait
  references--;
  timeout;  // holds once no other process can move
  check(left_undone, terminated_ && references == 0)
}
