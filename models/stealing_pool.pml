// A WorkStealingPool's submit and shutdown, and a worker going to sleep. Mirrors src/pool/stealing/stealing_core.cpp and
// stealing_worker.cpp, over lib/crew.pml and lib/job_line.pml, with has_shared_work_ behind a store buffer.
//
// Two jobs are submitted to a crew of two seats, which is shut down in either way, at any time. The first job holds its
// worker, busy or blocked, until the second has begun. Or else it blocks for a moment, or submits the second, and then
// a thread may fail to start. Asserts that each job is run, drained or rejected exactly once, that none waits while a
// seat is free, and that the crew is dismissed after the last.
//
// WITHOUT_FENCE_IN_PUBLISH    left_undone  the store to has_shared_work_ is not seq_cst
// WITHOUT_INTAKE_AS_WORK      left_undone  an open intake does not count as shared work
// WITHOUT_CALL_IN_ACCEPT      left_undone  accept() only queues the job
// WITHOUT_LOOK_AFTER_SITTING  left_undone  rest() does not pass_on_work()
// WITHOUT_LOOK_AFTER_SEARCH   left_undone  a searcher that finds work does not pass_on_work()
// WITHOUT_LOOK_AFTER_BLOCK    left_undone  before_blocking() does not pass_on_work()
// WITHOUT_LOOK_AFTER_TERM     left_undone  a thread that ends does not look for work
// WITHOUT_CALL_ON_CANCEL      left_undone  cancel_call() calls nobody else
// WITHOUT_LATE_NEWS           left_undone  await_call() vacates a seat that was called as it timed out
// WITHOUT_DONE_CHECK          left_undone  dismiss_if() does not look for shared work
// WITHOUT_DISMISS_WHEN_IDLE   left_undone  only shutdown() tries to dismiss the crew

#define SEATS 2
#define JOBS 2
#define WORDS 1
#define has_shared_work_ 0
#include "lib/faults.pml"
#include "lib/crew.pml"
#include "lib/job_line.pml"
#include "lib/lock.pml"
#include "lib/store_buffer.pml"

mtype = { kRunning, kShutDown, kStopping, kStaysBusy, kBlocks, kBlocksBriefly, kSubmits };

mtype state_ = kRunning;
bool lock_, start_may_fail;
byte threads;
byte submitted, begun, refused, settled;  // a job that is refused or drained settles without having begun
mtype first_job;

#ifndef WITHOUT_INTAKE_AS_WORK
#define has_some() (size_ > 0 || is_open_)
#else
#define has_some() (size_ > 0)
#endif

inline publish_shared_work() {
  if
  :: own_view[has_shared_work_] != has_some() ->
    store(has_shared_work_, has_some());
#ifndef WITHOUT_FENCE_IN_PUBLISH
    fence()
#endif
  :: else
  fi
}

inline release_lock() { atomic { fence(); unlock(lock_) } }

// Under the lock, which it releases. Sets `job` to its place in the order, or to 0.
inline pop_job() {
  atomic { pop(job); begun = begun + job; job = job * begun }
  publish_shared_work();
  release_lock()
}

inline dismiss_if_done() {
#ifndef WITHOUT_DONE_CHECK
  if :: state_ != kRunning -> dismiss_if(!memory[has_shared_work_]) :: else fi
#else
  if :: state_ != kRunning -> dismiss_if(true) :: else fi
#endif
}

inline fail_stranded_jobs() {
  do
  :: atomic { lock(lock_); if :: threads > 0 -> unlock(lock_); break :: else fi }
    pop_job();
    if :: job -> atomic { settled++; job = 0 } :: else -> break fi
  od
}

inline call_worker() {
  call();
  if
  :: called != NO_SEAT ->
    atomic { !lock_ -> threads++ }
    if
    :: atomic { run serve(called); called = 0 }
    :: atomic { start_may_fail && !lock_ -> start_may_fail = false; threads-- }
      cancel_call();
      fail_stranded_jobs();
      dismiss_if_done()
    fi
  :: else -> called = 0
  fi
}

inline pass_on_work() { if :: needs_help() -> if :: memory[has_shared_work_] -> call_worker() :: else fi :: else fi }

inline accept(is_own) {
  submitted++;
  if :: state_ == kRunning -> if :: !needs_help() -> try_take_in(is_taken_in) :: else fi :: else fi;
  if
  :: !is_taken_in ->
    lock(lock_);
    if
    :: atomic { state_ == kStopping || (state_ == kShutDown && !is_own) -> settled++; refused++ }
    :: else -> push(); open_intake(); publish_shared_work(); must_call = needs_help()
    fi;
    release_lock();
#ifndef WITHOUT_CALL_IN_ACCEPT
    if :: must_call -> must_call = false; call_worker() :: else fi
#endif
  :: else -> is_taken_in = false
  fi
}

inline run_job() {
  if
  :: job == 1 && first_job == kStaysBusy -> begun + refused == JOBS
  :: job == 1 && first_job == kSubmits -> accept(true)
  :: job == 1 && (first_job == kBlocks || first_job == kBlocksBriefly) ->
    block();
#ifndef WITHOUT_LOOK_AFTER_BLOCK
    pass_on_work();
#endif
    first_job == kBlocksBriefly || begun + refused == JOBS;
    unblock()
  :: else
  fi;
  atomic { check(too_early, !dismissed_); settled++; job = 0 }
}

inline find_work() {
  if :: !has_surplus() -> if :: memory[has_shared_work_] -> lock(lock_); pop_job() :: else fi :: else fi
}

inline on_free() { lock(lock_); if :: has_some() && !has_surplus() -> pop_job() :: else -> unlock(lock_) fi }

inline rest() {
  sit_down();
#ifndef WITHOUT_LOOK_AFTER_SITTING
  pass_on_work();
#endif
#ifndef WITHOUT_DISMISS_WHEN_IDLE
  dismiss_if_done();
#endif
  await_call()
}

proctype serve(byte seat) {
  byte job, called;
  bool is_seated = true, is_taken_in, must_call;
  do
  :: is_seated ->
    find_work();
    if
    :: job ->
      searching--;
#ifndef WITHOUT_LOOK_AFTER_SEARCH
      pass_on_work();
#endif
      do :: job -> run_job(); on_free() :: else -> break od;
      searching++
    :: else -> rest()
    fi
  :: else -> break
  od;
  atomic { !lock_ -> threads--; seat = 0 }
#ifndef WITHOUT_LOOK_AFTER_TERM
  if :: memory[has_shared_work_] -> if :: needs_help() -> call_worker() :: else fi :: else fi
#endif
}

proctype submitter() {
  byte job, called;
  bool is_taken_in, must_call;
  accept(false)
}

// `timeout` holds once no other process can move.
init {
  byte job, called;
  atomic {
    if
    :: parallelism_ = 1; first_job = kBlocksBriefly; start_may_fail = true
    :: parallelism_ = 1; first_job = kBlocks
    :: parallelism_ = 2; first_job = kStaysBusy
    :: parallelism_ = 2; first_job = kSubmits; start_may_fail = true
    fi;
    run submitter();
    if :: first_job != kSubmits -> run submitter() :: else fi
  }
  if :: skip; timeout; check(left_undone, settled == submitted) :: skip fi;
  if
  :: atomic { !lock_ -> state_ = kShutDown }
  :: atomic { lock(lock_); state_ = kStopping }
    do
    :: atomic { pop(job); settled = settled + job; refused = refused + job }
      publish_shared_work();
      if :: !job -> break :: else fi
    od;
    release_lock()
  fi;
  dismiss_if_done();
  timeout;
  check(left_undone, settled == submitted && dismissed_ && threads == 0)
}
