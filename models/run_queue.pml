// Threads moving between run queues. Mirrors src/vthread/scheduler/run_queue.*, Carrier::choose_next(), schedule(),
// end() and mark_stuck(), ThreadControl::run_next() and SchedulerCore::take_over().
//
// A parent starts two threads and joins both, and the first of them joins the second too. Two carriers run them and
// steal from each other, and the watchdog marks one stuck at any moment. A queue gives its threads in any order, and an
// idle carrier wakes whenever one waits. Asserts that a thread is in one place at a time, that it runs exactly once for
// each time that it is scheduled, and that all end.
//
// WITHOUT_CHECK_UNDER_LOCK  done_twice   try_remove() trusts the queue that run_next() has read
// WITHOUT_CLEARING_QUEUE    done_twice   a thread that take_from() is moving still names the queue that it left
// WITHOUT_CHECKING_REMOVAL  done_twice   run_next() hands off to a thread that it has failed to remove
// WITHOUT_ONE_HAND_OFF      left_undone  a thread that ends hands off to each of its joiners, and not just the first
// WITHOUT_HAND_OFF_FIRST    left_undone  choose_next() prefers its queue, and forgets the hand-off
// WITHOUT_ONE_LOCK_AT_ONCE  hang         take_from() keeps the other queue's lock while it takes its own

#include "lib/faults.pml"
#include "lib/lock.pml"

#define CARRIERS 2
#define THREADS 3
#define kInjected CARRIERS
#define kNone 7
#define bit(thread) (1 << (thread))
#define size(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1))
#define me _pid
#define peer (1 - _pid)

byte linked[CARRIERS + 1];  // sets of threads
bool lock_[CARRIERS + 1];
byte queue_of[THREADS] = kNone;
bool is_stuck[CARRIERS];

byte runnable;            // scheduled, and not yet mounted
byte parked, has_wakeup;  // the parkers
byte ended, joiners[THREADS], joins_done[THREADS];

inline pick(set, thread) {
  if
  :: set & bit(0) -> thread = 0
  :: set & bit(1) -> thread = 1
  :: set & bit(2) -> thread = 2
  fi
}

inline link(queue, thread) { linked[queue] = linked[queue] | bit(thread); queue_of[thread] = queue }

inline unlink(queue, thread) {
  check(done_twice, linked[queue] & bit(thread));
  linked[queue] = linked[queue] & ~bit(thread)
}

inline push(queue, thread) { atomic { !lock_[queue] -> link(queue, thread) } }

// `count` may be stale.
inline take_from(own, from) {
  atomic {
    !lock_[from] ->
    do
    :: count > 0 && linked[from] != 0 ->
      pick(linked[from], moved);
      unlink(from, moved);
#ifndef WITHOUT_CLEARING_QUEUE
      queue_of[moved] = kNone;
#endif
      taken = taken | bit(moved);
      count--
    :: else -> count = 0; moved = 0; break
    od;
#ifdef WITHOUT_ONE_LOCK_AT_ONCE
    lock_[from] = true
#endif
  }
  atomic {
    !lock_[own] ->
    do
    :: taken != 0 -> pick(taken, moved); link(own, moved); taken = taken & ~bit(moved)
    :: else -> moved = 0; break
    od;
    unlock(lock_[from])
  }
}

inline schedule(thread, hands_off) {
  atomic { check(done_twice, !(runnable & bit(thread))); runnable = runnable | bit(thread) }
  if
#ifndef WITHOUT_ONE_HAND_OFF
  :: hands_off && next_ == kNone -> next_ = thread
#else
  :: hands_off -> next_ = thread
#endif
  :: else -> if :: is_stuck[me] -> push(kInjected, thread) :: else -> push(me, thread) fi
  fi
}

inline pop() {
  atomic {
    !lock_[me] ->
    if :: linked[me] != 0 -> pick(linked[me], next_); unlink(me, next_); queue_of[next_] = kNone :: else fi
  }
}

// Leaves its choice in `next_`.
inline choose_next() {
  is_stuck[me] = false;
  if
#ifndef WITHOUT_HAND_OFF_FIRST
  :: next_ != kNone
#endif
  :: else ->
    count = (size(linked[kInjected]) + CARRIERS - 1) / CARRIERS;
    if :: count > 0 -> take_from(me, kInjected) :: else fi;
    pop()
  fi
}

inline run_next(thread) {
  seen = queue_of[thread];
  atomic {
    seen == kNone || !lock_[seen] ->
    if
#ifndef WITHOUT_CHECK_UNDER_LOCK
    :: seen != kNone && queue_of[thread] == seen ->
#else
    :: seen != kNone ->
#endif
      unlink(seen, thread); queue_of[thread] = kNone; next_ = thread
    :: else ->
#ifdef WITHOUT_CHECKING_REMOVAL
      next_ = (seen != kNone -> thread : next_)
#endif
    fi;
    seen = 0
  }
}

// Sets `self` to kNone if it parks. The park is committed after the next thread has been chosen.
inline join(thread) {
  joins_done[self]++;
  run_next(thread);
  if
  :: atomic { ended & bit(thread) -> assert(next_ == kNone) }
  :: atomic { !(ended & bit(thread)) -> joiners[thread] = joiners[thread] | bit(self) }
    choose_next();
    if
    :: atomic { has_wakeup & bit(self) -> has_wakeup = has_wakeup & ~bit(self) }
      schedule(self, false)
    :: atomic { !(has_wakeup & bit(self)) -> parked = parked | bit(self) }
    fi;
    self = kNone
  fi
}

inline end_thread() {
  atomic { ended = ended | bit(self); seen = joiners[self]; joiners[self] = 0 }
  do
  :: atomic { seen != 0 -> pick(seen, self); seen = seen & ~bit(self) }
    if
    :: atomic { parked & bit(self) -> parked = parked & ~bit(self) }
      schedule(self, true)
    :: atomic { !(parked & bit(self)) -> has_wakeup = has_wakeup | bit(self) }
    fi
  :: else -> self = kNone; break
  od
}

inline run_thread() {
  atomic { self = next_; next_ = kNone; check(done_twice, runnable & bit(self)); runnable = runnable & ~bit(self) }
  if :: self == 0 && joins_done[0] == 0 -> schedule(1, false); schedule(2, false) :: else fi;
  do
  :: self == kNone -> break
  :: self == 0 && joins_done[0] < 2 || self == 1 && joins_done[1] == 0 ->
    target = 2 - joins_done[self];
    join(target);
    target = 0
  :: else -> end_thread(); choose_next()
  od
}

active [CARRIERS] proctype carrier() {
  byte self = kNone, next_ = kNone, target, seen, count, taken, moved;
  if :: me == 0 -> schedule(0, true) :: else fi;
end:
  do
  :: next_ != kNone -> run_thread()
  :: next_ == kNone && (linked[me] | linked[kInjected]) != 0 -> choose_next()
  :: atomic { next_ == kNone && linked[me] == 0 && linked[peer] != 0 -> count = (size(linked[peer]) + 1) / 2 }
    take_from(me, peer);
    choose_next()
  od
}

active proctype watchdog() {
  byte count, taken, moved;
  is_stuck[0] = true;
  do
  :: atomic { linked[0] != 0 -> count = THREADS }
    take_from(kInjected, 0)
  :: else -> break
  od
}

// `timeout` holds once no other process can move.
init {
  atomic { timeout -> !lock_[0] && !lock_[1] && !lock_[kInjected] }
  check(left_undone, size(ended) == THREADS)
}
