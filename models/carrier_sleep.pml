// A carrier's inbox, and its going to sleep. Mirrors Carrier::run_until_drained(), idle(), plan_sleep(), offer(),
// requeue() and drain() in src/vthread/carrier*.cpp, and Roster::enqueue(), over lib/inbox.pml.
//
// Two residents are posted, a third thread is queued as fresh, the carrier is called as the lookout, and it is drained.
// Asserts that each thread runs exactly once, that the carrier never sleeps through work, a call or its end, and that
// nobody touches it once it has ended.
//
// WITHOUT_COMPARE_IN_POST      done_twice   post() overwrites the word
// WITHOUT_KEEPING_CALLED       left_undone  post() clears kCalled
// WITHOUT_FENCE_IN_ENQUEUE     hang         the store to fresh_count_ is not seq_cst
// WITHOUT_LAST_LOOK_FOR_FRESH  hang         plan_sleep() does not look at the roster's queue
// WITHOUT_LAST_LOOK_FOR_DRAIN  hang         plan_sleep() does not look at the roster's state
// WITHOUT_NUDGE_IN_DRAIN       hang         drain() only changes the state

#define THREADS 3
#define FRESH 3
#define WORDS 1
#define fresh_count_ 0
#include "lib/faults.pml"
#include "lib/inbox.pml"
#include "lib/lock.pml"
#include "lib/store_buffer.pml"

mtype = { kOpen, kDraining, kClosed };

bool roster_lock, is_migrant;
mtype state_ = kOpen;
byte resident_count_ = 2;
bool has_run[THREADS + 1];
bool was_called, is_lookout, has_offered, has_ended;

inline run_to_end(thread) {
  atomic { !roster_lock -> check(done_twice, !has_run[thread]); has_run[thread] = true; resident_count_-- }
}

inline collect_mail() {
  seen = threads_in(seen);
  do
  :: atomic {
      seen != 0 && !roster_lock ->
      run_to_end(seen);
      after = next_ready[seen]; next_ready[seen] = 0; seen = after; after = 0
    }
  :: seen == 0 -> break
  od
}

inline idle() {
  try_fall_asleep();
  if
#ifndef WITHOUT_LAST_LOOK_FOR_FRESH
  :: memory[fresh_count_] != 0
#endif
  :: else ->
    if
#ifndef WITHOUT_LAST_LOOK_FOR_DRAIN
    :: state_ == kDraining && resident_count_ + memory[fresh_count_] == 0
#endif
    :: else -> if :: skip; await_doorbell() :: skip fi  // a timer or a socket may end the wait, or may never
    fi
  fi;
  atomic { wake_up(); is_lookout = is_lookout || (seen & kCalled) }
  collect_mail()
}

active proctype carrier() {
  byte seen, after;
  do
  :: if :: word_ != 0 -> take(); collect_mail() :: else fi;
    if
    :: memory[fresh_count_] != 0 ->
      atomic { !roster_lock -> memory[fresh_count_] = 0; resident_count_++ }
      run_to_end(FRESH)
    :: else ->
      atomic {
        !roster_lock;
        if :: state_ == kDraining && resident_count_ + memory[fresh_count_] == 0 -> state_ = kClosed; break :: else fi
      }
      if :: idle() :: word_ != 0 fi
    fi
  od;
  close();
  has_ended = true
}

proctype sender(byte thread) {
  byte seen;
  post(thread)
}

inline enqueue() {
  store(fresh_count_, 1);
#ifndef WITHOUT_FENCE_IN_ENQUEUE
  fence()
#endif
}

// requeue(), which nudges under the lock, or offer(), which nudges after it.
proctype offerer() {
  byte seen;
  lock(roster_lock);
  if
  :: is_migrant -> resident_count_--; enqueue(); wake_with(0); fence(); unlock(roster_lock)
  :: !is_migrant && state_ == kOpen -> enqueue(); fence(); unlock(roster_lock); wake_with(0)
  :: else -> has_run[FRESH] = true; unlock(roster_lock)  // refused, and so placed elsewhere
  fi;
  has_offered = true
}

// The watchdog, which may drain a spare at any time, or the scheduler's destructor, which waits for the threads.
init {
  byte seen;
  atomic {
    if :: is_migrant = true; resident_count_++ :: skip fi;
    run sender(1); run sender(2); run offerer()
  }
  if :: wake_with(kCalled); atomic { was_called = (seen == kAsleep); seen = 0 } :: skip fi;
  if :: skip; has_run[1] && has_run[2] && has_run[FRESH] :: skip fi;
  atomic { !roster_lock -> state_ = kDraining }
#ifndef WITHOUT_NUDGE_IN_DRAIN
  wake_with(0);
#endif
  has_ended && (is_migrant || has_offered) -> carrier_freed = true;
  check(left_undone, has_run[1] && has_run[2] && has_run[FRESH] && was_called == is_lookout)
}
