// A Completion with several waiters. Mirrors src/park/completion.cpp, and wait_in_queue() of src/park/wait_queue.cpp.
// A parker is only its signal here; the parker models have the rest.
//
// Three threads wait, and any of them may give up. Asserts that set() wakes all who stay, that each claim is followed
// by one signal, and that nobody is signalled after it has left.
//
// WITHOUT_KEEPING_FLAG     hang          a first waiter that withdraws clears kHasQueue too
// WITHOUT_LOCKED_MARK      hang          mark_queued() runs before the queue's lock is taken
// WITHOUT_AWAIT_SIGNAL     stale_signal  a first waiter that gave up leaves although it has been claimed
// WITHOUT_COMPARE_IN_WAIT  hang          a waiter stores its parker without a compare-and-swap

#include "lib/faults.pml"
#include "lib/lock.pml"

#define WAITERS 3
#define kSet 1
#define kHasQueue 2
#define parker_of(waiter) ((waiter + 1) << 2)

byte word_;
bool queue_lock, is_queued[WAITERS];
bool is_signalled[WAITERS], has_left[WAITERS];

inline signal(waiter) {
  atomic {
    check(stale_signal, !has_left[waiter]);
    check(done_twice, !is_signalled[waiter]);
    is_signalled[waiter] = true
  }
}

inline block_until_signal() { atomic { is_signalled[_pid] -> is_signalled[_pid] = false } }
inline park() { if :: skip; block_until_signal() :: gave_up = true fi }

inline mark_queued() { atomic { seen = word_; word_ = (seen == kSet -> kSet : seen | kHasQueue) } }

inline wait_behind_first() {
#ifndef WITHOUT_LOCKED_MARK
  lock(queue_lock);
  mark_queued();
#else
  mark_queued();
  lock(queue_lock);
#endif
  atomic { is_queued[_pid] = (seen != kSet); unlock(queue_lock) }
  if :: seen != kSet -> park() :: else fi;
  if
  :: atomic { gave_up && !queue_lock && is_queued[_pid] -> is_queued[_pid] = false }
  :: gave_up && !queue_lock && !is_queued[_pid] -> block_until_signal()
  :: !gave_up
  fi
}

inline wait_as_first() {
  park();
  if
  :: atomic {
      gave_up && word_ != kSet ->
#ifndef WITHOUT_KEEPING_FLAG
      word_ = word_ & kHasQueue
#else
      word_ = 0
#endif
    }
  :: gave_up && word_ == kSet ->
#ifndef WITHOUT_AWAIT_SIGNAL
    block_until_signal()
#endif
  :: !gave_up
  fi
}

active [WAITERS] proctype waiter() {
  byte seen;
  bool gave_up;
  seen = word_;
  if
  :: seen == kSet
#ifndef WITHOUT_COMPARE_IN_WAIT
  :: atomic { seen == 0 && word_ == 0 -> word_ = parker_of(_pid) }
#else
  :: atomic { seen == 0 -> word_ = parker_of(_pid) }
#endif
    wait_as_first()
  :: else -> wait_behind_first()
  fi;
  atomic {
    check(wrong_result, gave_up || word_ == kSet);
    check(stale_signal, !is_signalled[_pid]);
    has_left[_pid] = true; seen = 0; gave_up = false
  }
}

active proctype setter() {
  byte before, each;
  bool is_claimed[WAITERS];
  atomic { before = word_; word_ = kSet }
  if :: before >> 2 -> signal((before >> 2) - 1) :: else fi;
  if
  :: before & kHasQueue ->
    atomic { !queue_lock; for (each in is_queued) { is_claimed[each] = is_queued[each]; is_queued[each] = false } }
    for (each in is_claimed) { if :: is_claimed[each] -> signal(each) :: else fi }
  :: else
  fi
}
