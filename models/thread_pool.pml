// A ThreadPool's submit and shutdown, its submit buffer, and a worker going idle. Mirrors pool_core.cpp and
// pool_worker.cpp in src/pool/thread_pool, and the shutdown in src/pool/service/service_core.cpp, over
// lib/idle_list.pml and lib/task_queue.pml.
//
// Two threads submit four jobs, or three if the workers may time out, to an unbounded pool of one or two workers. It is
// shut down in either way, at any time. Asserts that each job is run, drained or rejected exactly once, that none waits
// while the workers sleep, that no wake-up outlives its sleep, and that the pool terminates, after its last job.
//
// WITHOUT_OPEN_CHECK          left_undone   try_add() does not check is_open() again under the buffer's lock
// WITHOUT_CLOSING_IF_EMPTY    left_undone   a worker that finds no job leaves the submit buffer open
// WITHOUT_LOCKED_STATE_CHECK  too_early     admit() does not check the state again under the lock
// WITHOUT_CLAIM_CHECK         left_undone   a worker that times out exits although it has been claimed
// WITHOUT_AWAITING_WAKE       stale_signal  a claimed worker that times out does not wait for its wake-up
// WITHOUT_WAKE_ON_SHUTDOWN    left_undone   on_shutdown() leaves the idle workers asleep
// WITHOUT_WAKING_THE_NEXT     left_undone   a searcher that takes a job leaves the rest to workers that sleep
// WITHOUT_TERMINATING_LAST    left_undone   unregister_worker() does not try_terminate()

#include "lib/faults.pml"
#include "lib/idle_list.pml"
#include "lib/lock.pml"
#include "lib/task_queue.pml"

#define THREADS 3  // a worker may still be exiting as its replacement starts

mtype = { kRunning, kShutDown, kStopping, kSearch, kRun, kIdle, kExit };

byte core_size;
bool allows_core_timeout_;
mtype state_ = kRunning;

bool lock_, has_terminator;
byte listed, pool_size;  // `workers_.all` and `workers_.size`
byte searching_;
byte woken_in_turn_;  // a bit for each worker. At most one is set, as with one CPU: more only wake sooner

typedef Worker { bool is_in_use, job; mtype step }
Worker worker[THREADS];

byte jobs, settled;

inline try_terminate() {
  atomic {
    if
    :: state_ != kRunning ->
      !lock_;
      has_terminator = has_terminator || (listed == 0 && queued() == 0)
    :: else
    fi
  }
}

#define needs_searcher() (woken_in_turn_ == 0 && idle_ != 0 && size_ > 0)

inline choose_step() {
  pop(worker[self].job);
  if
  :: worker[self].job ->
    worker[self].step = kRun;
#ifndef WITHOUT_WAKING_THE_NEXT
    if :: needs_searcher() -> claim(next); searching_++; woken_in_turn_ = bit(next); wake(next); next = 0 :: else fi;
#endif
    check(left_undone, !needs_searcher())
  :: !worker[self].job && state_ != kRunning -> pool_size--; worker[self].step = kExit
  :: else -> add_idle(self); worker[self].step = kIdle
  fi
}

inline try_leave() { atomic { !lock_ -> try_remove(self, has_left); pool_size = pool_size - has_left } }

inline end_sleep() { worker[self].step = (has_left -> kExit : (worker[self].job -> kRun : kSearch)); has_left = false }

// Whether the keep-alive runs out is chosen first, so that a timeout cannot make up for a lost wake-up.
inline sleep() {
  if
  :: skip; atomic { await_wake(self); end_sleep() }
  :: allows_core_timeout_ -> time_out(self); atomic { end_sleep() }
  fi
}

// Each section under the lock touches the submit buffer at most once, so it is one step.
active [THREADS] proctype serve() {
  byte self = _pid, next;
  bool has_left;
end:
  do
  :: worker[self].step == kRun ->
    atomic { assert(worker[self].job); check(too_early, !has_terminator); settled++ }
    atomic { !lock_ -> choose_step() }
  :: atomic { worker[self].step == kSearch && !lock_ ->
      searching_--; woken_in_turn_ = woken_in_turn_ & ~bit(self); choose_step()
    }
  :: worker[self].step == kIdle -> sleep()
  :: atomic { worker[self].step == kExit && !lock_ -> listed-- }  // unregister_worker()
#ifndef WITHOUT_TERMINATING_LAST
    try_terminate();
#endif
    atomic { worker[self].is_in_use = false; worker[self].step = 0 }
  od
}

inline admit() {
  lock(lock_);
  if
#ifndef WITHOUT_LOCKED_STATE_CHECK
  :: atomic { state_ != kRunning -> settled++; unlock(lock_) }
#else
  :: atomic { !is_running -> settled++; unlock(lock_) }
#endif
  :: else ->
    if
    :: atomic {
        pool_size < core_size ->  // register_worker()
        do :: worker[chosen].is_in_use -> chosen++ :: else -> break od;
        worker[chosen].is_in_use = true; worker[chosen].job = true; pool_size++; listed++;
        unlock(lock_)
      }
      worker[chosen].step = kRun  // start()
    :: atomic {
        pool_size >= core_size && idle_ != 0 && size_ == 0 -> claim(chosen); worker[chosen].job = true; unlock(lock_)
      }
      wake(chosen)
    :: pool_size >= core_size && idle_ != 0 && !allows_core_timeout_ ->  // wakes_in_turn()
      push();
      if
      :: atomic { needs_searcher() -> claim(chosen); searching_++; woken_in_turn_ = bit(chosen); unlock(lock_) }
        wake(chosen)
      :: atomic { !needs_searcher() -> unlock(lock_) }
      fi
    :: pool_size >= core_size && idle_ == 0 ->
      push();
      atomic { if :: searching_ == 0 -> open_buffer() :: else fi; unlock(lock_) }
    fi
  fi
}

// BoundedCore::accept(), until the jobs run out.
proctype submitter(byte left) {
  byte chosen;
  bool is_running, is_buffered;
  do
  :: atomic { left > 0 -> left--; is_running = (state_ == kRunning) }
    if :: is_running -> try_buffer(is_buffered) :: else fi;
    if :: !is_buffered -> admit() :: else fi;
    atomic { chosen = 0; is_running = false; is_buffered = false }
  :: else -> break
  od
}

inline wake_everyone() {
  close_buffer();
  do
  :: idle_ != 0 -> claim(chosen); searching_++; wake(chosen)
  :: else -> break
  od;
  chosen = 0
}

// `timeout` holds once no other process can move.
init {
  byte chosen;
  atomic {
    if :: core_size = 1 :: core_size = 2 fi;
    if :: allows_core_timeout_ = true; jobs = 3 :: jobs = 4 fi;
    run submitter(2); run submitter(jobs - 2)
  }
  if :: skip; timeout; check(left_undone, settled >= jobs) :: skip fi;
  if
  :: atomic { !lock_ -> state_ = kShutDown }
  :: atomic { !lock_ -> close_buffer(); state_ = kStopping; settled = settled + size_; size_ = 0; wake_everyone() }
  fi;
#ifndef WITHOUT_WAKE_ON_SHUTDOWN
  atomic { !lock_ -> wake_everyone() }
#endif
  try_terminate();
  timeout;
  check(left_undone, settled >= jobs && has_terminator);
  check(done_twice, settled == jobs)
}
