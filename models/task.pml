// Cancelling a submitted task. Mirrors src/task/job_node.cpp, src/future/async_stage.cpp, Node::drop_reference() and
// ServiceCore::withdraw(), over lib/node.pml.
//
// A job is queued, and then run or drained, while another thread drops its future, or first cancels it and waits.
// Asserts that the function is called or destroyed exactly once, that the wait ends, that a worker which has become
// free destroys no value, and that neither the node nor the executor is touched once it is freed.
//
// WITHOUT_AWAITING_WITHDRAW    use_after_free  move_to() does not wait for a canceller that is in withdraw()
// WITHOUT_COMPARE_IN_ENTER     done_twice      enter() queues a job that a canceller has taken
// WITHOUT_COMPARE_IN_RELEASE   too_early       the job can end between release()'s check and its decrement
// WITHOUT_LEAVE                use_after_free  shutdown_now() does not call leave() on the jobs that it drains
// WITHOUT_RELEASE_IF_UNLINKED  left_undone     a canceller that unlinks the job does not release it
// WITHOUT_WAKE_WHEN_DONE       hang            finish_as_cancelled() wakes nobody

#define NODES 1
#define TASK 0
#include "lib/faults.pml"
#include "lib/node.pml"

mtype = { kOwned, kQueued, kWithdrawing, kTaken };

mtype phase_ = kOwned;
bool has_function = true;
bool in_queue, executor_freed;  // each step that touches the queue holds the executor's lock

bool has_value, is_worker_free;

inline release() {
  load(TASK);
  do
  :: before < 2 * kReference -> break
  :: before >= 2 * kReference && before < 3 * kReference && (before & kJobIsEnding) ->
    has_value = false;  // destroy_outcome()
    drop_reference(TASK);
    break
  :: else ->
#ifndef WITHOUT_COMPARE_IN_RELEASE
    atomic { if :: word_[TASK] == before -> word_[TASK] = before - kReference; break :: else -> load(TASK) fi }
#else
    drop_reference(TASK);
    break
#endif
  od;
  if :: before < 2 * kReference -> delete(TASK) :: else fi
}

inline release_job() {
  atomic { load(TASK); word_[TASK] = (before & ~kJobIsEnding) - kReference }
  if :: before < 2 * kReference -> check(too_early, !(is_worker_free && has_value)); delete(TASK) :: else fi
}

inline destroy_function() {
  atomic { check(use_after_free, !is_freed[TASK]); check(done_twice, has_function); has_function = false }
}

inline move_to(next) {
  atomic {
#ifndef WITHOUT_AWAITING_WITHDRAW
    phase_ != kWithdrawing;
#endif
    check(use_after_free, !is_freed[TASK]);
    moved = (phase_ == kOwned || phase_ == kQueued);
    phase_ = (moved -> next : phase_)
  }
}

inline finish_job() {
  has_value = true;
  add_unless_claimed(TASK, kClaimed | kReadable | kDetached | kJobIsEnding);
  if
  :: before & kClaimed -> has_value = false; finish_as_cancelled(TASK)
  :: else -> is_worker_free = (before >= 2 * kReference); publish(TASK)
  fi
}

// Job::run() or Job::drop(), and then the Job is destroyed.
inline run_or_drop() {
  move_to(kTaken);
  if :: moved -> destroy_function(); finish_job() :: else fi;
  release_job()
}

proctype executor() {
  short before;
  bool moved, has_job;
  has_job = (phase_ == kOwned);
  atomic {
#ifndef WITHOUT_COMPARE_IN_ENTER
    in_queue = has_job && phase_ == kOwned;
#else
    in_queue = has_job;
#endif
    phase_ = (in_queue -> kQueued : phase_);
    has_job = !in_queue
  }
  atomic { has_job = has_job || in_queue; in_queue = false }  // TaskQueue::pop()
  if
  :: has_job -> run_or_drop(); executor_freed = true
  :: has_job ->  // drained by shutdown_now(), whose caller keeps it
#ifndef WITHOUT_LEAVE
    move_to(kOwned);
#endif
    executor_freed = true;
    run_or_drop()
  :: else -> executor_freed = true
  fi
}

inline finish_cancel() {
  // take_to_cancel()
  atomic { seen = phase_; phase_ = (seen == kOwned -> kTaken : (seen == kQueued -> kWithdrawing : seen)) }
  if
  :: seen == kQueued ->
    atomic { check(use_after_free, !executor_freed); unlinked = in_queue; in_queue = false }  // withdraw()
    atomic { check(use_after_free, !is_freed[TASK]); phase_ = kTaken }
  :: else
  fi;
  if :: seen != kTaken -> destroy_function(); finish_as_cancelled(TASK) :: else fi;
#ifndef WITHOUT_RELEASE_IF_UNLINKED
  if :: unlinked -> release() :: else fi
#endif
}

init {
  short before;
  mtype seen;
  bool unlinked;
  atomic { word_[TASK] = 2 * kReference; run executor() }
  if
  :: add_unless_claimed(TASK, kClaimed + kCancelled + kReference);
    if
    :: before & kClaimed -> await_flag(TASK, kPublished)
    :: else -> finish_cancel(); publish(TASK); release(); await_flag(TASK, kProducerDone)
    fi;
    check(too_early, !has_function)
  :: skip
  fi;
  release();
  timeout;  // holds once no other process can move
  check(left_undone, is_freed[TASK])
}
