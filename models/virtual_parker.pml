// Park, unpark, timeout and stop, for a virtual thread that stays on its carrier. Mirrors
// src/vthread/thread_control.cpp and Carrier::run_others(), make_ready() and idle(), over lib/parker.pml and
// lib/inbox.pml. The thread and its carrier are one platform thread, so they are one process.
//
// Asserts what platform_parker.pml does, that the thread is made ready exactly once for each time that it leaves, and
// that no waker touches the carrier once that has ended.
//
// WITHOUT_COMPARE_IN_MARK  hang            try_mark() stores its mark over any news
// WITHOUT_ONE_RESUME       done_twice      every waker resumes the thread, and not just the first
// WITHOUT_AWAIT_SIGNAL     stale_signal    a waiter that gave up leaves although it has been claimed
// WITHOUT_RANG             hang            the alarm only pokes
// WITHOUT_RING             hang            post() does not ring for a carrier that sleeps
// WITHOUT_AWAITING_RINGS   use_after_free  close() does not wait for the rings that are owed

#define THREADS 1
#include "lib/faults.pml"
#include "lib/inbox.pml"
#include "lib/parker.pml"

bool is_away;   // it has left, and nobody has resumed it
bool is_ready;  // in the carrier's ready queue
bool in_timers;
pid carrier;

inline futex_wake() { assert(false) }

inline resume() {
  atomic { check(use_after_free, !parker_freed); check(done_twice, is_away); is_away = false }
  if
  :: _pid == carrier -> is_ready = true
  :: else -> post(1)
  fi
}

inline collect_mail() { atomic { is_ready = is_ready || threads_in(seen); seen = 0 } }

inline run_others() {
  do
  :: is_ready -> is_ready = false; break
  :: word_ != 0 -> take(); collect_mail()
  :: in_timers -> in_timers = false; expire()
  :: atomic { !is_ready && word_ == 0 -> try_fall_asleep() }
    if :: await_doorbell() :: in_timers fi;
    wake_up();
    collect_mail()
  od
}

inline suspend() {
  atomic { try_mark(kUnmounted); is_away = marked }
  if
  :: marked ->
    in_timers = (deadline == kReal);
    run_others();
    atomic { time_left = (deadline != kReal || in_timers); in_timers = false }
  :: else
  fi
}

active proctype thread() {
  byte before, seen;
  bool marked;
  carrier = _pid;
  live();
  parker_freed = true;
  close();
  carrier_freed = true
}

#include "lib/wakers.pml"
