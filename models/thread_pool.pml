// A ThreadPool's submit and shutdown, its intake, and a worker going to sleep. Mirrors src/pool/thread_pool/pool_core.cpp,
// pool_worker.cpp and the shutdown in service_core.cpp, over lib/job_line.pml.
//
// Two threads submit four jobs, or three if the workers may time out, to an unbounded pool of one or two workers. It is
// shut down in either way, at any time. Asserts that each job is run, drained or rejected exactly once, that none waits
// while the workers sleep, and that the pool terminates, after its last job.
//
// WITHOUT_OPEN_CHECK          left_undone  try_add() trusts what it read of is_open_ before it took the lock
// WITHOUT_CLOSING_IF_EMPTY    left_undone  a worker that finds nothing leaves the intake open
// WITHOUT_LOCKED_STATE_CHECK  too_early    admit() trusts what accept() read of the state
// WITHOUT_IDLE_CHECK          left_undone  a worker that times out retires although it has been called
// WITHOUT_ROUSING             left_undone  shutdown leaves the idle workers asleep
// WITHOUT_TERMINATING_LAST    left_undone  discharge() does not try_terminate()

#include "lib/faults.pml"
#include "lib/job_line.pml"
#include "lib/lock.pml"

#define THREADS 3  // some may still be leaving as another is hired
#define bit(index) (1 << (index))

mtype = { kRunning, kShutDown, kStopping, kLook, kRun, kIdle, kExit };

byte core_size_;
bool allows_core_timeout_;
mtype state_ = kRunning;

bool lock_, has_terminator;
byte threads, runners_, looking_;
byte idle_;  // a bit for each worker. Any of them may be the one that was idle last

typedef Worker { bool is_hired, job, called; mtype step }
Worker worker[THREADS];

byte jobs, settled;

inline try_terminate() {
  atomic {
    if
    :: state_ != kRunning ->
      !lock_;
      has_terminator = has_terminator || (runners_ == 0 && queued() == 0)
    :: else
    fi
  }
}

inline choose_step() {
  pop(worker[self].job);
  if
  :: worker[self].job -> worker[self].step = kRun
  :: !worker[self].job && state_ != kRunning -> threads--; worker[self].step = kExit
  :: else -> worker[self].called = false; idle_ = idle_ | bit(self); worker[self].step = kIdle
  fi
}

inline time_out() {
  if
#ifndef WITHOUT_IDLE_CHECK
  :: !(idle_ & bit(self))
#endif
  :: else -> idle_ = idle_ & ~bit(self); threads--; worker[self].step = kExit
  fi
}

// Each section under the lock meets the intake once at most, so it is one step.
active [THREADS] proctype serve() {
  byte self = _pid;
end:
  do
  :: worker[self].step == kRun ->
    atomic { assert(worker[self].job); check(too_early, !has_terminator); settled++ }
    atomic { !lock_ -> choose_step() }
  :: atomic { worker[self].step == kLook && !lock_ -> looking_--; choose_step() }
  :: worker[self].step == kIdle ->
    if
    :: skip;
end_asleep:
      atomic { worker[self].called -> worker[self].step = (worker[self].job -> kRun : kLook) }
    :: allows_core_timeout_ -> atomic { !lock_ -> time_out() }
    fi
  :: atomic { worker[self].step == kExit && !lock_ -> runners_-- }  // discharge()
#ifndef WITHOUT_TERMINATING_LAST
    try_terminate();
#endif
    atomic { worker[self].is_hired = false; worker[self].called = false; worker[self].step = 0 }
  od
}

inline pop_idle() {
  if :: idle_ & bit(0) -> who = 0 :: idle_ & bit(1) -> who = 1 :: idle_ & bit(2) -> who = 2 fi;
  idle_ = idle_ & ~bit(who)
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
        threads < core_size_ ->
        do :: worker[who].is_hired -> who++ :: else -> break od;
        worker[who].is_hired = true; worker[who].job = true; threads++; runners_++;
        unlock(lock_)
      }
      worker[who].step = kRun  // start()
    :: atomic { threads >= core_size_ && idle_ != 0 -> pop_idle(); worker[who].job = true; unlock(lock_) }
      worker[who].called = true
    :: threads >= core_size_ && idle_ == 0 ->
      push();
      atomic { if :: looking_ == 0 -> open_intake() :: else fi; unlock(lock_) }
    fi
  fi
}

// BoundedCore::accept(), until the jobs run out.
proctype submitter(byte left) {
  byte who;
  bool is_running, is_taken_in;
  do
  :: atomic { left > 0 -> left--; is_running = (state_ == kRunning) }
    if :: is_running -> try_take_in(is_taken_in) :: else fi;
    if :: !is_taken_in -> admit() :: else fi;
    atomic { who = 0; is_running = false; is_taken_in = false }
  :: else -> break
  od
}

inline rouse_everyone() {
  close_intake();
  do
  :: idle_ != 0 -> pop_idle(); looking_++; worker[who].called = true
  :: else -> break
  od
}

// `timeout` holds once no other process can move.
init {
  byte who;
  bool job;
  atomic {
    if :: core_size_ = 1 :: core_size_ = 2 fi;
    if :: allows_core_timeout_ = true; jobs = 3 :: jobs = 4 fi;
    run submitter(2); run submitter(jobs - 2)
  }
  if :: skip; timeout; check(left_undone, settled >= jobs) :: skip fi;
  if
  :: atomic { !lock_ -> state_ = kShutDown }
  :: atomic { lock(lock_); state_ = kStopping }
    do :: pop(job); if :: job -> settled++ :: else -> break fi od;
    unlock(lock_)
  fi;
#ifndef WITHOUT_ROUSING
  atomic { !lock_ -> rouse_everyone(); who = 0 }
#endif
  try_terminate();
  timeout;
  check(left_undone, settled >= jobs && has_terminator);
  check(done_twice, settled == jobs)
}
