// Cancelling a submitted task. Mirrors src/task/job_node.cpp, src/future/async_stage.cpp and BoundedCore::withdraw(),
// over lib/node.pml.
//
// A job is queued, and then run or drained, while another thread cancels its future and waits. Asserts that the
// function is called or destroyed exactly once, that the wait ends, and that neither the node nor the executor is
// touched once it is freed.
//
// WITHOUT_OUTWAITING_RECALL    use_after_free  the job's owner goes on while a canceller is in withdraw()
// WITHOUT_COMPARE_IN_ENTER     done_twice      enter() queues a job that a canceller has taken
// WITHOUT_LEAVE                use_after_free  shutdown_now() does not have the jobs that it drains leave()
// WITHOUT_RELEASE_IF_UNLINKED  left_undone     a canceller that unlinks the job does not release it
// WITHOUT_WAKE_WHEN_DONE       hang            finish_as_cancelled() wakes nobody

#define NODES 1
#define TASK 0
#include "lib/faults.pml"
#include "lib/node.pml"

mtype = { kHeld, kQueued, kRecalling, kTaken };

mtype phase_ = kHeld;
bool has_function = true;
bool in_line, executor_freed;  // each step on the line holds the executor's lock

inline release() { drop_reference(TASK); if :: before < 2 * kReference -> delete(TASK) :: else fi }

inline use_up_function() {
  atomic { check(use_after_free, !is_freed[TASK]); check(done_twice, has_function); has_function = false }
}

inline move_to(next) {
  atomic {
#ifndef WITHOUT_OUTWAITING_RECALL
    phase_ != kRecalling;
#endif
    check(use_after_free, !is_freed[TASK]);
    moved = (phase_ == kHeld || phase_ == kQueued);
    phase_ = (moved -> next : phase_)
  }
}

inline finish_job() {
  add_unless_claimed(TASK, kClaimed | kReadable | kDetached);
  if :: before & kClaimed -> finish_as_cancelled(TASK) :: else -> publish(TASK) fi
}

// Job::run() or Job::drop(), and the Job's end.
inline finish_job() {
  move_to(kTaken);
  if :: moved -> use_up_function(); finish_job() :: else fi;
  release()
}

proctype executor() {
  short before;
  bool moved, has_job;
  has_job = (phase_ == kHeld);
  atomic {
#ifndef WITHOUT_COMPARE_IN_ENTER
    in_line = has_job && phase_ == kHeld;
#else
    in_line = has_job;
#endif
    phase_ = (in_line -> kQueued : phase_);
    has_job = !in_line
  }
  atomic { has_job = has_job || in_line; in_line = false }  // pop_job()
  if
  :: has_job -> finish_job(); executor_freed = true
  :: has_job ->  // drained by shutdown_now(), whose caller keeps it
#ifndef WITHOUT_LEAVE
    move_to(kHeld);
#endif
    executor_freed = true;
    finish_job()
  :: else -> executor_freed = true
  fi
}

inline finish_cancel() {
  atomic { seen = phase_; phase_ = (seen == kHeld -> kTaken : (seen == kQueued -> kRecalling : seen)) }  // recall()
  if
  :: seen == kQueued ->
    atomic { check(use_after_free, !executor_freed); unlinked = in_line; in_line = false }  // withdraw()
    atomic { check(use_after_free, !is_freed[TASK]); phase_ = kTaken }
  :: else
  fi;
  if :: seen != kTaken -> use_up_function(); finish_as_cancelled(TASK) :: else fi;
#ifndef WITHOUT_RELEASE_IF_UNLINKED
  if :: unlinked -> release() :: else fi
#endif
}

init {
  short before;
  mtype seen;
  bool unlinked;
  atomic { word_[TASK] = 2 * kReference; run executor() }
  add_unless_claimed(TASK, kClaimed + kCancelled + kReference);
  if
  :: before & kClaimed -> await_flag(TASK, kPublished)
  :: else -> finish_cancel(); publish(TASK); release(); await_flag(TASK, kProducerDone)
  fi;
  check(too_early, !has_function);
  release();
  timeout;  // holds once no other process can move
  check(left_undone, is_freed[TASK])
}
