// A WorkStealingPool's submit and shutdown, and a worker going idle. Mirrors stealing_core.cpp and stealing_worker.cpp
// in src/pool/stealing, over lib/worker_slots.pml and lib/task_queue.pml. Stores to `has_shared_work_` go through a
// store buffer.
//
// Two jobs are submitted to a pool of two slots, which is shut down in either way, at any time. The first job holds its
// worker, busy or blocked, until the second has begun. Or else it blocks for a moment, or submits the second, and then
// a thread may fail to start. Asserts that each job is run, drained or rejected exactly once, that none waits while a
// slot is idle or free, and that the slots are closed, after the last job.
//
// WITHOUT_FENCE_IN_PUBLISH    left_undone  the store to `has_shared_work_` is not seq_cst
// WITHOUT_BUFFER_AS_WORK      left_undone  an open submit buffer does not count as shared work
// WITHOUT_ACTIVATE_IN_ACCEPT  left_undone  accept() only queues the job
// WITHOUT_CHECK_AFTER_IDLE    left_undone  idle() does not activate_for_waiting_work()
// WITHOUT_CHECK_AFTER_SEARCH  left_undone  a searcher that finds work does not activate_for_waiting_work()
// WITHOUT_CHECK_AFTER_BLOCK   left_undone  before_blocking() does not activate_for_waiting_work()
// WITHOUT_CHECK_AT_EXIT       left_undone  a thread that exits does not check has_work()
// WITHOUT_WAKE_ON_CANCEL      left_undone  cancel_activation() wakes no idle worker
// WITHOUT_CLAIM_CHECK         left_undone  sleep() frees a slot that was claimed as it timed out
// WITHOUT_DONE_CHECK          left_undone  close_if_done() does not check for shared work
// WITHOUT_CLOSE_WHEN_IDLE     left_undone  only a shutdown calls close_if_done(), and idle() does not

#define SLOTS 2
#define JOBS 2
#define WORDS 1
#define has_shared_work_ 0
#include "lib/faults.pml"
#include "lib/idle_list.pml"
#include "lib/lock.pml"
#include "lib/store_buffer.pml"
#include "lib/task_queue.pml"
#include "lib/worker_slots.pml"

mtype = { kRunning, kShutDown, kStopping, kStaysBusy, kBlocks, kBlocksBriefly, kSubmits };

mtype state_ = kRunning;
bool lock_, start_may_fail;
byte pool_size;                           // `workers_.size`
byte submitted, begun, refused, settled;  // a job that is refused or drained settles without having begun
mtype first_job;

#ifndef WITHOUT_BUFFER_AS_WORK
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

// Under the lock, which it releases. Sets `job` to 1 for the first job to begin, 2 for the second, or 0 for none.
inline pop_job() {
  atomic { pop(job); begun = begun + job; job = job * begun }
  publish_shared_work();
  release_lock()
}

inline close_if_done() {
#ifndef WITHOUT_DONE_CHECK
  if :: state_ != kRunning -> close_if(!memory[has_shared_work_]) :: else fi
#else
  if :: state_ != kRunning -> close_if(true) :: else fi
#endif
}

inline fail_stranded_jobs() {
  do
  :: atomic { lock(lock_); if :: pool_size > 0 -> unlock(lock_); break :: else fi }
    pop_job();
    if :: job -> atomic { settled++; job = 0 } :: else -> break fi
  od
}

inline activate_worker() {
  activate();
  if
  :: other != NO_SLOT ->
    atomic { !lock_ -> pool_size++ }
    if
    :: atomic { run serve(other); other = 0 }
    :: atomic { start_may_fail && !lock_ -> start_may_fail = false; pool_size-- }
      cancel_activation();
      fail_stranded_jobs();
      close_if_done()
    fi
  :: else -> other = 0
  fi
}

inline activate_for_waiting_work() {
  if :: needs_worker() -> if :: memory[has_shared_work_] -> activate_worker() :: else fi :: else fi
}

inline accept(is_own_task) {
  submitted++;
  if :: state_ == kRunning -> if :: !needs_worker() -> try_buffer(is_buffered) :: else fi :: else fi;
  if
  :: !is_buffered ->
    lock(lock_);
    if
    :: atomic { state_ == kStopping || (state_ == kShutDown && !is_own_task) -> settled++; refused++ }
    :: else -> push(); open_buffer(); publish_shared_work(); must_activate = needs_worker()
    fi;
    release_lock();
#ifndef WITHOUT_ACTIVATE_IN_ACCEPT
    if :: must_activate -> must_activate = false; activate_worker() :: else fi
#endif
  :: else -> is_buffered = false
  fi
}

inline run_job() {
  if
  :: job == 1 && first_job == kStaysBusy -> begun + refused == JOBS
  :: job == 1 && first_job == kSubmits -> accept(true)
  :: job == 1 && (first_job == kBlocks || first_job == kBlocksBriefly) ->
    block();
#ifndef WITHOUT_CHECK_AFTER_BLOCK
    activate_for_waiting_work();
#endif
    first_job == kBlocksBriefly || begun + refused == JOBS;
    unblock()
  :: else
  fi;
  atomic { check(too_early, !is_closed_); settled++; job = 0 }
}

inline find_work() {
  if :: !has_surplus() -> if :: memory[has_shared_work_] -> lock(lock_); pop_job() :: else fi :: else fi
}

inline take_next_job() { lock(lock_); if :: has_some() && !has_surplus() -> pop_job() :: else -> unlock(lock_) fi }

inline idle() {
  go_idle();
#ifndef WITHOUT_CHECK_AFTER_IDLE
  activate_for_waiting_work();
#endif
#ifndef WITHOUT_CLOSE_WHEN_IDLE
  close_if_done();
#endif
  sleep()
}

proctype serve(byte slot) {
  byte job, other;
  bool has_left, is_buffered, must_activate;
  do
  :: !has_left ->
    find_work();
    if
    :: job ->
      searching--;
#ifndef WITHOUT_CHECK_AFTER_SEARCH
      activate_for_waiting_work();
#endif
      do :: job -> run_job(); take_next_job() :: else -> break od;
      searching++
    :: else -> idle()
    fi
  :: else -> break
  od;
  atomic { !lock_ -> pool_size--; slot = 0 }
#ifndef WITHOUT_CHECK_AT_EXIT
  if :: memory[has_shared_work_] -> if :: needs_worker() -> activate_worker() :: else fi :: else fi
#endif
}

proctype submitter() {
  byte job, other;
  bool is_buffered, must_activate;
  accept(false)
}

// `timeout` holds once no other process can move.
init {
  atomic {
    if
    :: parallelism_ = 2; first_job = kStaysBusy
    :: parallelism_ = 1; first_job = kBlocksBriefly; start_may_fail = true
    :: parallelism_ = 1; first_job = kBlocks
    :: parallelism_ = 2; first_job = kSubmits; start_may_fail = true
    fi;
    run submitter();
    if :: first_job != kSubmits -> run submitter() :: else fi
  }
  if :: skip; timeout; check(left_undone, settled == submitted) :: skip fi;
  if
  :: atomic { !lock_ -> state_ = kShutDown }
  :: atomic {
      lock(lock_); close_buffer(); state_ = kStopping;
      settled = settled + size_; refused = refused + size_; size_ = 0
    }
    publish_shared_work();
    release_lock()
  fi;
  close_if_done();
  timeout;
  check(left_undone, settled == submitted && is_closed_ && pool_size == 0)
}
