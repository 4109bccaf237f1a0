// A Completion with several waiters. Mirrors src/park/completion.cpp, and wait_in_queue() of src/park/wait_queue.cpp.
// A parker is only its signal here; the parker models have the rest.
//
// Three threads wait, and any of them may give up. Asserts that set() wakes all who stay, that each claim is followed
// by one signal, and that nobody is signalled after it has left.
//
// WITHOUT_KEEPING_CROWD    hang          a first waiter that withdraws clears kCrowd too
// WITHOUT_LOCKED_JOIN      hang          join_crowd() runs before the queue's lock is taken
// WITHOUT_AWAIT_SIGNAL     stale_signal  a first waiter that gave up leaves although it has been claimed
// WITHOUT_COMPARE_IN_WAIT  hang          a waiter stores its parker without a compare-and-swap

#include "lib/faults.pml"
#include "lib/lock.pml"

#define WAITERS 3
#define kSet 1
#define kCrowd 2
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

inline await_signal() { atomic { is_signalled[_pid] -> is_signalled[_pid] = false } }
inline park() { if :: skip; await_signal() :: gave_up = true fi }

inline join_crowd() { atomic { seen = word_; word_ = (seen == kSet -> kSet : seen | kCrowd) } }

inline wait_in_crowd() {
#ifndef WITHOUT_LOCKED_JOIN
  lock(queue_lock);
  join_crowd();
#else
  join_crowd();
  lock(queue_lock);
#endif
  atomic { is_queued[_pid] = (seen != kSet); unlock(queue_lock) }
  if :: seen != kSet -> park() :: else fi;
  if
  :: atomic { gave_up && !queue_lock && is_queued[_pid] -> is_queued[_pid] = false }
  :: gave_up && !queue_lock && !is_queued[_pid] -> await_signal()
  :: !gave_up
  fi
}

inline wait_as_first() {
  park();
  if
  :: atomic {
      gave_up && word_ != kSet ->
#ifndef WITHOUT_KEEPING_CROWD
      word_ = word_ & kCrowd
#else
      word_ = 0
#endif
    }
  :: gave_up && word_ == kSet ->
#ifndef WITHOUT_AWAIT_SIGNAL
    await_signal()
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
  :: else -> wait_in_crowd()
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
  :: before & kCrowd ->
    atomic { !queue_lock; for (each in is_queued) { is_claimed[each] = is_queued[each]; is_queued[each] = false } }
    for (each in is_claimed) { if :: is_claimed[each] -> signal(each) :: else fi }
  :: else
  fi
}
