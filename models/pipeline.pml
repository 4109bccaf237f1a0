// Appending a step to a pipeline, against closing it. Mirrors attach_step() in
// include/bobbin/future/detail/pipeline.hpp, src/future/pipeline.cpp, stage.cpp and cancellation.cpp, over
// lib/node.pml.
//
// The consumer calls then_apply() three times while a promise succeeds or fails, and any step may throw. It may cancel
// after any of the calls, and then joins or drops the last future. Asserts that the steps run in order, and all of them
// if that future succeeds, that each is destroyed exactly once, and that no step outlives the node that stores it.
//
// WITHOUT_CHECK_IN_APPEND    wrong_result    try_append() does not check for kClosed again after room_in()
// WITHOUT_EXCHANGE_IN_CLOSE  wrong_result    close() loads `filled_` and then stores it
// WITHOUT_BUILDING_FIRST     too_early       a step is appended and then built
// WITHOUT_EMPTY_CHECK        too_early       close() reads `overflow_` although nothing has been appended
// WITHOUT_CLOSED_CHECK       too_early       a second close() takes kClosed for a length
// WITHOUT_CLOSE_IN_DESTROY   left_undone     destroy_function() does not close()
// WITHOUT_BORROWING          use_after_free  a pipeline releases its source although its first step is stored there

// Node n is the pipeline that begins with step n, if there is one. Its overflow buffer holds the steps from n + 1 on.
#define STEPS 3
#define PROMISE STEPS
#define NODES (STEPS + 1)
#define NONE NODES
#include "lib/faults.pml"
#include "lib/node.pml"

#define kClosed STEPS
#define kFailed kOwnFlag
#define kSettled (kClaimed | kReadable | kPublished)
#define has_value(node) ((word_[node] & (kCancelled | kFailed)) == 0)

mtype = { kUnbuilt, kBuilt, kDestroyed };

typedef Pipeline { byte source_, filled_, alive_, end_; bool is_made, first_, overflow_, borrows_source_ }
Pipeline pipeline[STEPS];
byte consumer_[NODES];

mtype step[STEPS] = kUnbuilt;
byte storage[STEPS];  // the node that stores each step
byte steps_run;

inline touch_step(index) {
  check(too_early, index < STEPS && step[index] != kUnbuilt);
  check(use_after_free, !is_freed[storage[index]]);
  check(done_twice, step[index] != kDestroyed)
}

inline destroy_step(index) { touch_step(index); step[index] = kDestroyed }

// No other thread may touch these fields meanwhile, so this is one d_step.
inline destroy_steps_before(node, place) {
  d_step {
    if :: pipeline[node].first_ -> pipeline[node].first_ = false; destroy_step(node) :: else fi;
    do
    :: pipeline[node].alive_ < place -> pipeline[node].alive_++; destroy_step(node + pipeline[node].alive_)
    :: else -> break
    od;
    skip
  }
}

inline destroy_steps(node) { destroy_steps_before(node, pipeline[node].end_) }
inline discard_value(node) { if :: node != PROMISE && has_value(node) -> destroy_steps(node) :: else fi }

// A node releases its source before its destructor runs.
inline destroy(node) {
  to_delete = node;
  do
  :: to_delete == PROMISE -> delete(PROMISE); to_delete = NONE
  :: to_delete < PROMISE ->
    if
    :: word_[to_delete] & kDetached -> before = 2 * kReference
    :: else -> drop_reference(pipeline[to_delete].source_)
    fi;
    destroy_steps(to_delete);
    atomic { delete(to_delete); to_delete = (before < 2 * kReference -> pipeline[to_delete].source_ : NONE) }
  :: to_delete == NONE -> to_delete = 0; before = 0; break
  od
}

inline release(node) { drop_reference(node); if :: before < 2 * kReference -> destroy(node) :: else -> before = 0 fi }

inline close() {
#ifndef WITHOUT_EXCHANGE_IN_CLOSE
  atomic { filled = pipeline[self].filled_; pipeline[self].filled_ = kClosed }
#else
  filled = pipeline[self].filled_;
  pipeline[self].filled_ = kClosed;
#endif
  atomic {
    if
#ifndef WITHOUT_EMPTY_CHECK
    :: filled == 0
#endif
#ifndef WITHOUT_CLOSED_CHECK
    :: filled >= kClosed
#endif
    :: else -> check(too_early, pipeline[self].overflow_); pipeline[self].alive_ = 0; pipeline[self].end_ = filled
    fi;
    filled = 0
  }
}

inline run_step(index) {
  atomic { touch_step(index); check(wrong_result, steps_run == index); if :: steps_run++ :: failed = true fi }
}

// Every value has a destructor, so a step is destroyed once the next has run.
inline invoke() {
  close();
  run_step(self);
  if :: !failed -> discard_value(pipeline[self].source_) :: else fi;
  do
  :: !failed && place < pipeline[self].end_ ->
    if :: word_[self] & kClaimed -> destroy_steps(self); break :: else fi;
    run_step(self + 1 + place);
    if :: !failed -> destroy_steps_before(self, place); place++ :: else fi
  :: else -> break
  od;
  place = 0
}

inline destroy_function() {
#ifndef WITHOUT_CLOSE_IN_DESTROY
  close();
#endif
  destroy_steps(self)
}

inline settle() {
  atomic {
    input = (pipeline[self].borrows_source_ -> NONE : pipeline[self].source_);
    add_unless_claimed(self, kSettled + (failed -> kFailed : 0) + (input != NONE -> kDetached : 0) - kReference)
  }
  if
  :: before & kClaimed ->
    discard_value(pipeline[self].source_);
    destroy_steps(self);
    finish_as_cancelled(self);
    input = self
  :: else ->
    wake_if_awaited();
    if
    :: before & kAttached -> atomic { check(use_after_free, !is_freed[self]); next = consumer_[self] }
    :: !(before & kAttached) && before < 2 * kReference -> destroy(self)
    :: else
    fi
  fi;
  if :: input != NONE -> release(input) :: else fi
}

// Runs `next`, and each stage that becomes ready as a result.
inline resume_all() {
  do
  :: next != NONE ->
    atomic {
      self = next; next = NONE;
      check(use_after_free, !is_freed[self] && !is_freed[pipeline[self].source_]);
      failed = (word_[self] & kClaimed) || !has_value(pipeline[self].source_)
    }
    if :: !failed -> invoke() :: else fi;
    if :: failed -> destroy_function() :: else fi;
    settle();
    atomic { self = 0; input = 0; failed = false; before = 0 }
  :: else -> break
  od
}

inline publish_and_resume(node) {
  publish(node);
  next = (before & kAttached -> consumer_[node] : NONE);
  resume_all()
}

#define locals short before; byte next = NONE, self, input, to_delete, filled, place; bool failed

proctype producer() {
  locals;
  if :: add_unless_claimed(PROMISE, kClaimed) :: add_unless_claimed(PROMISE, kClaimed | kFailed) fi;
  if :: !(before & kClaimed) -> publish_and_resume(PROMISE) :: else fi;
  release(PROMISE)
}

inline build(node) { atomic { step[built] = kBuilt; storage[built] = node } }

inline try_append() {
  atomic {
#ifndef WITHOUT_CHECK_IN_APPEND
    is_appended = (pipeline[last].filled_ < kClosed);
#else
    is_appended = true;
#endif
    pipeline[last].filled_++
  }
}

inline start_pipeline() {
  atomic {
    word_[built] = 2 * kReference;
    pipeline[built].is_made = true; pipeline[built].first_ = true; pipeline[built].source_ = last;
#ifndef WITHOUT_BORROWING
    pipeline[built].borrows_source_ = (storage[built] != built);
#endif
    consumer_[last] = built
  }
  attach(last);
  atomic { next = (before & kReadable -> built : NONE); last = built; before = 0 }
  resume_all()
}

inline attach_step() {
  if
  :: last != PROMISE && pipeline[last].filled_ < kClosed ->  // room_in()
    pipeline[last].overflow_ = true;
#ifndef WITHOUT_BUILDING_FIRST
    build(last);
    try_append()
#else
    try_append();
    build(last)
#endif
  :: else -> build(built)
  fi;
  if :: !is_appended -> start_pipeline() :: else -> is_appended = false fi
}

// Node::cancel(): up the chain for as long as it can claim, and then down again.
inline cancel() {
  top = NONE;
  do
  :: top != PROMISE ->
    input = (top == NONE -> last : pipeline[top].source_);
    add_unless_claimed(input, kClaimed + kCancelled + kReference);
    if :: before & kClaimed -> break :: else -> top = input fi
  :: else -> break
  od;
  do
  :: top != NONE -> publish_and_resume(top); release(top); top = (top == last -> NONE : consumer_[top])
  :: else -> break
  od
}

init {
  locals;
  byte built, last = PROMISE, top;
  bool is_appended;
  atomic { word_[PROMISE] = 2 * kReference; run producer() }
  do
  :: built < STEPS -> attach_step(); built++
  :: built > 0 && top != NONE -> cancel()
  :: built == STEPS -> break
  od;
  if
  :: await_flag(last, kPublished); check(wrong_result, !has_value(last) || steps_run == STEPS)
  :: skip
  fi;
  release(last);
  timeout;  // holds once no other process can move
  d_step {
    check(left_undone, is_freed[PROMISE]);
    for (self in step) { check(left_undone, step[self] == kDestroyed && is_freed[self] == pipeline[self].is_made) }
    skip
  }
}
