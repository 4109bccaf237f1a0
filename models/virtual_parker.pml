// Park, unpark, timeout and stop, for a virtual thread that leaves its carrier. Mirrors ThreadControl::suspend() in
// src/vthread/scheduler/parking.cpp, Carrier::park() and finish_switch(), and the hold of
// src/vthread/watchdog/stack_sweeper.cpp, over lib/parker.pml. Any carrier may run a thread as soon as it is queued.
//
// Asserts what platform_parker.pml does, that the thread is queued exactly once for each time that it leaves, and that
// its stack has one user at a time: the carrier that it leaves, the sweeper, or the carrier that runs it next.
//
// WITHOUT_SWITCH_FIRST       too_early   the park is committed while the thread is still on its stack
// WITHOUT_COMPARE_IN_MARK    hang        try_commit_park() stores its mark over a pending wake-up
// WITHOUT_REQUEUE            hang        finish_switch() drops a thread whose wake-up came first
// WITHOUT_ONE_RESUME         done_twice  every waker resumes the thread, and not just the first
// WITHOUT_HAS_EXPIRED        hang        the alarm only interrupts
// WITHOUT_DISARM_ON_RETURN   done_twice  suspend() leaves its alarm armed, and arms it again after an interrupt
// WITHOUT_HELD_BIT           too_early   try_hold() only sees that the thread is parked
// WITHOUT_COMPARE_IN_HOLD    done_twice  try_hold() also takes a thread that has been woken
// WITHOUT_RESUME_ON_RELEASE  hang        release_hold() ignores a wake-up that came meanwhile

#include "lib/faults.pml"
#include "lib/parker.pml"

bool is_on_stack = true, is_queued, is_being_swept;
bool needs_resume;  // it has begun to leave, and has not been queued since

inline futex_wake() { assert(false) }

inline resume() {
  atomic {
    check(done_twice, needs_resume);
    check(too_early, !is_on_stack && !is_being_swept);
    needs_resume = false;
    is_queued = true
  }
}

// What follows the switch is done by the next context on the same carrier, so it needs no process of its own.
inline leave_carrier() {
  needs_resume = true;
#ifndef WITHOUT_SWITCH_FIRST
  is_on_stack = false;
  try_mark(kParked);
#else
  try_mark(kParked);
  is_on_stack = false;
#endif
#ifndef WITHOUT_REQUEUE
  if :: !marked -> resume() :: else fi;
#endif
  atomic { is_queued -> check(too_early, !is_being_swept); is_queued = false; is_on_stack = true; marked = false }
}

inline suspend() {
  if
  :: has_pending_wakeup()
  :: else ->
    if :: deadline == kReal -> arm() :: else fi;
    leave_carrier();
#ifndef WITHOUT_DISARM_ON_RETURN
    if :: deadline == kReal -> disarm() :: else fi
#endif
  fi
}

active proctype thread() {
  bool marked;
  run_thread();
  parker_freed = true
}

#ifndef WITHOUT_COMPARE_IN_HOLD
#define may_hold() (state_ == kParked)
#else
#define may_hold() (state_ & kParked)
#endif

// A try_hold() that fails has no effect. The sweeper may come any number of times, or never.
active proctype sweeper() {
  byte before;
end:
  do
  :: atomic {
      may_hold() ->
      check(too_early, !is_on_stack);
      is_being_swept = true;
#ifndef WITHOUT_HELD_BIT
      state_ = state_ | kHeld
#endif
    }
    is_being_swept = false;
    atomic { check(use_after_free, !parker_freed); before = state_; state_ = state_ & ~kHeld }
#ifndef WITHOUT_RESUME_ON_RELEASE
    if :: before & kWakeups -> resume() :: else fi;
#endif
    before = 0
  :: break
  od
}

// An interrupt that gives no cause to end the wait, as from a stop request that the wait ignores.
active proctype interrupter() {
  byte before;
  if
  :: atomic { listens && !stop_lock -> stop_lock = true }
    wake(kInterrupted);
    unlock(stop_lock)
  :: skip
  fi
}

#include "lib/wakers.pml"
