// Park, unpark, timeout and stop, for a thread that blocks on a futex: a platform thread, or a pinned virtual one.
// Mirrors Parker::block() in src/park/parker.cpp, over lib/parker.pml.
//
// Asserts that no wake-up is lost, that a wait ends only for a cause that it was given, that no signal outlives its
// wait, and that nobody touches the parker once its thread has ended.
//
// WITHOUT_COMPARE_IN_MARK      hang            try_mark() stores its mark over a pending wake-up
// WITHOUT_AWAIT_SIGNAL         stale_signal    a waiter that gave up leaves although it has been claimed
// WITHOUT_STOP_CHECK_ON_ENTRY  hang            park() counts on an interrupt, which an earlier wait has consumed
// WITHOUT_STOP_LISTENING       use_after_free  the thread ends while it listens to its stop state
// WITHOUT_DISARM               use_after_free  park() leaves its alarm armed
// WITHOUT_FUTEX_WAKE           hang            wake() only sets the bit

#include "lib/faults.pml"
#include "lib/parker.pml"

bool in_futex;

inline resume() { assert(false) }

// It uses only the address, so the parker may be gone.
inline futex_wake() {
#ifndef WITHOUT_FUTEX_WAKE
  in_futex = false
#else
  skip
#endif
}

// How the call will end is chosen first, so that a return for no reason cannot make up for a lost wake-up.
inline futex_wait() {
  if
  :: deadline != kReal || has_setter || has_stopper -> in_futex = (state_ == kBlocked); !in_futex
  :: deadline == kReal -> time_left = false
  :: skip
  fi
}

inline suspend() {
  try_mark(kBlocked);
  if :: marked -> futex_wait() :: else fi
}

active proctype thread() {
  bool marked;
  run_thread();
  parker_freed = true
}

#include "lib/wakers.pml"
