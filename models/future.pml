// A future's complete, attach and cancel. Mirrors src/future/promise.cpp, stage.cpp and cancellation.cpp, over
// lib/node.pml.
//
// The chain is source.then_compose(function), whose function returns an inner future. Two threads complete the
// promises. The consumer attaches the stage, and then drops it, joins it, or cancels it and waits. Asserts that the
// function is called or destroyed exactly once, that a value is read only once stored, that a cancel reaches both
// inputs, that no waiter is left, and that each node is freed exactly once and never touched after.
//
// WITHOUT_COMPARE_IN_ATTACH   hang            attach() sets kAttached although the node has become readable
// WITHOUT_CLAIM_IN_SETTLE     done_twice      settle() publishes a stage that a canceller has claimed
// WITHOUT_HOLDER              use_after_free  take_outcome_of() takes over a value, and no reference to its node
// WITHOUT_KEEPING_SOURCE      use_after_free  await_inner() releases the source that a canceller may still be using
// WITHOUT_LATE_CANCEL         hang            await_inner() does not cancel the inner future of a cancelled stage
// WITHOUT_CHECK_AS_IT_QUEUES  hang            await_flag() does not check the flag again as it sets kAwaited

#define NODES 3
#define SOURCE 0
#define INNER 1
#define STAGE 2
#include "lib/faults.pml"
#include "lib/node.pml"

#define kHasInner kOwnFlag
#define kSourceReleased (kOwnFlag << 1)

bool is_stored[2], has_inner, will_cancel;
bool has_function = true, is_following_, holds_inner;  // the stage's; `holds_inner` stands for `holder_`
bool is_published;

inline read_value(node) { check(too_early, is_stored[node]); check(use_after_free, !is_freed[node]) }

inline release_input(node) { drop_reference(node); if :: before < 2 * kReference -> delete(node) :: else fi }

inline destroy_stage() {
  if :: !(word_[STAGE] & (kDetached | kSourceReleased)) -> release_input(SOURCE) :: else fi;
  if :: (word_[STAGE] & (kDetached | kHasInner)) == kHasInner -> release_input(INNER) :: else fi;
  if :: holds_inner -> release_input(INNER) :: else fi;
  delete(STAGE)
}

inline release_stage() { drop_reference(STAGE); if :: before < 2 * kReference -> destroy_stage() :: else fi }

// These set `must_resume` if the stage is to run now.
inline attach_to(node) { attach(node); must_resume = (before & kReadable) != 0 }
inline publish_input(node) { publish(node); must_resume = (before & kAttached) != 0 }

inline note_publication() { atomic { check(done_twice, !is_published); is_published = true } }

// Cancellation::add().
inline add(node) { add_unless_claimed(node, kClaimed + kCancelled + kReference) }

inline settle(input) {
#ifndef WITHOUT_CLAIM_IN_SETTLE
  add_unless_claimed(STAGE, (kClaimed | kReadable | kPublished | kDetached) - kReference);
#else
  atomic { set_flags(STAGE, kClaimed | kReadable | kPublished | kDetached); before = before & ~kClaimed;
           word_[STAGE] = word_[STAGE] - kReference }
#endif
  if
  :: before & kClaimed -> finish_as_cancelled(STAGE); release_stage()
  :: else ->
    note_publication();
    wake_if_awaited();
    if :: before < 2 * kReference -> destroy_stage() :: else fi;
    release_input(input)
  fi
}

inline await_inner() {
  is_following_ = true;
  add_unless_claimed(STAGE, kHasInner | kSourceReleased);
  if
  :: !(before & kClaimed) -> release_input(SOURCE)
  :: else ->
#ifndef WITHOUT_KEEPING_SOURCE
    set_flags(STAGE, kHasInner);
#else
    set_flags(STAGE, kHasInner | kSourceReleased);
    release_input(SOURCE);
#endif
#ifndef WITHOUT_LATE_CANCEL
    add(INNER);
    if :: !(before & kClaimed) -> publish(INNER); release_input(INNER) :: else fi
#endif
  fi;
  attach_to(INNER)
}

// Stage::resume(), for as long as it returns itself.
inline resume_if_due() {
  do
  :: must_resume && !is_following_ ->
    atomic { load(STAGE); check(done_twice, has_function); has_function = false; must_resume = false }
    if
    :: !(before & kClaimed) && !(word_[SOURCE] & kCancelled) ->
      atomic { read_value(SOURCE); word_[INNER] = 2 * kReference; has_inner = true }
      await_inner()
    :: else -> settle(SOURCE)
    fi
  :: must_resume && is_following_ ->
    atomic { load(INNER); must_resume = false }
    check(too_early, is_stored[INNER] || before & kCancelled);
#ifndef WITHOUT_HOLDER
    if :: !(before & kCancelled) -> retain(INNER); holds_inner = true :: else fi;  // take_outcome_of()
#endif
    settle(INNER)
  :: else -> break
  od
}

// PromiseNode::complete(), and then the promise is destroyed. If a cancel is to come, the work may wait for it,
// so that a cancel that never reaches this node shows as a hang.
proctype producer(byte node) {
  short before;
  bool must_resume;
end:
  node == SOURCE || has_inner;
  if :: will_cancel -> word_[node] & kCancelled :: skip fi;
  add_unless_claimed(node, kClaimed);
  if :: !(before & kClaimed) -> is_stored[node] = true; publish_input(node); resume_if_due() :: else fi;
  release_input(node)
}

// Node::cancel(): up the graph, and then down again.
inline cancel() {
  add(STAGE);
  if
  :: !(before & kClaimed) ->
    load(STAGE);
    inputs = before & (kHasInner | kSourceReleased);
    if :: !(inputs & kSourceReleased) -> add(SOURCE); is_claimed[SOURCE] = !(before & kClaimed) :: else fi;
    if :: inputs & kHasInner -> add(INNER); is_claimed[INNER] = !(before & kClaimed) :: else fi;
    for (inputs in is_claimed) {
      if :: is_claimed[inputs] -> publish_input(inputs); resume_if_due(); release_input(inputs) :: else fi
    }
    publish(STAGE);
    note_publication();
    release_stage();
    await_flag(STAGE, kProducerDone)
  :: else
  fi
}

init {
  short before, inputs;
  bool must_resume, is_claimed[2];
  atomic {
    word_[SOURCE] = 2 * kReference;
    word_[STAGE] = 2 * kReference;
    if :: will_cancel = true :: skip fi;
    run producer(SOURCE); run producer(INNER)
  }
  attach_to(SOURCE);
  resume_if_due();
  if
  :: will_cancel -> cancel()
  :: !will_cancel -> await_flag(STAGE, kPublished); atomic { read_value(INNER) }
  :: !will_cancel
  fi;
  release_stage();
  timeout;  // holds once no other process can move
  check(left_undone, !has_function && is_published);
  check(left_undone, is_freed[SOURCE] && is_freed[STAGE] && is_freed[INNER] == has_inner)
}
