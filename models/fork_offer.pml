// How a fork finds a thief. Mirrors ForkNode::offer() in src/pool/stealing/fork.cpp, and stealing_worker.cpp, over
// lib/worker_slots.pml. The forker's stores go through a store buffer. Its deque is only two counts here;
// fork_deque.pml has the rest.
//
// One worker forks while another is going idle, and a third slot is free. It forks once and stays busy; or it forks
// twice and blocks, and the first fork waits for the second; or it forks, blocks until that is stolen, and forks again.
// Asserts that every fork is stolen, although a worker that finds no forker goes to sleep without a nap. It assumes
// that a store reaches memory within the millisecond of a nap.
//
// WITHOUT_RECHECK            hang  idle() never naps and checks again
// WITHOUT_FENCE_IN_JOIN      hang  join_forkers() is a plain store, so idle() can miss the forker and skip its nap
// WITHOUT_GOING_IDLE_FIRST   hang  idle() reads `forkers_` before go_idle()
// WITHOUT_ACTIVATE_IN_OFFER  hang  offer() only pushes
// WITHOUT_JOINING_FORKERS    hang  offer() does not join_forkers()
// WITHOUT_EMPTY_CHECK        hang  leave_forkers() leaves with forks in its deque
// WITHOUT_CLEARING_FORKER    hang  leave_forkers() leaves `is_forker_` set
// WITHOUT_CHECK_AFTER_BLOCK  hang  before_blocking() does not activate_for_waiting_work()

#define SLOTS 3
#define WORDS 2
#define bottom_ 0
#define forkers_ 1  // the forker's bit in that set
#include "lib/faults.pml"
#include "lib/idle_list.pml"
#include "lib/store_buffer.pml"
#include "lib/worker_slots.pml"

byte top_, forks;
bool first_waits, is_forker_;

inline activate_worker() { activate(); atomic { if :: other != NO_SLOT -> run serve(other) :: else fi; other = 0 } }

inline activate_for_waiting_work() {
  if
  :: needs_worker() ->
    if :: memory[forkers_] -> if :: top_ < memory[bottom_] -> activate_worker() :: else fi :: else fi
  :: else
  fi
}

inline steal() {
  if :: memory[forkers_] -> atomic { has_fork = (top_ < memory[bottom_]); top_ = top_ + has_fork } :: else fi
}

inline nap() { empty(buffer) || is_woken(slot) }

inline idle() {
#ifndef WITHOUT_GOING_IDLE_FIRST
  go_idle();
  activate_for_waiting_work();
  has_forker = memory[forkers_];
#else
  has_forker = memory[forkers_];
  go_idle();
  activate_for_waiting_work();
#endif
#ifndef WITHOUT_RECHECK
  if :: atomic { has_forker -> has_forker = false } nap(); activate_for_waiting_work() :: else fi;
#endif
  sleep()
}

proctype serve(byte slot) {
  byte other;
  bool has_fork, has_forker, has_left;
  do
  :: !has_left ->
    if :: !has_surplus() -> steal() :: else fi;
    if
    :: has_fork ->
      searching--;
      activate_for_waiting_work();
      atomic { top_ == forks || !first_waits -> has_fork = false; searching++ }
    :: else -> idle()
    fi
  :: else -> break
  od
}

inline join_forkers() {
  is_forker_ = true;
  store(forkers_, true);
#ifndef WITHOUT_FENCE_IN_JOIN
  fence()
#endif
}

inline offer() {
#ifndef WITHOUT_JOINING_FORKERS
  if :: !is_forker_ -> join_forkers() :: else fi;
#endif
  store(bottom_, own_view[bottom_] + 1);
#ifndef WITHOUT_ACTIVATE_IN_OFFER
  if :: needs_worker() -> fence(); activate_worker() :: else fi
#endif
}

inline leave_forkers() {
  if
#ifndef WITHOUT_EMPTY_CHECK
  :: top_ < own_view[bottom_]
#endif
  :: else ->
#ifndef WITHOUT_CLEARING_FORKER
    is_forker_ = false;
#endif
    store(forkers_, false);
    fence()
  fi
}

inline before_blocking() {
  fence();
  block();
  leave_forkers();
#ifndef WITHOUT_CHECK_AFTER_BLOCK
  activate_for_waiting_work()
#endif
}

// The forker, in slot 0.
init {
  byte other;
  atomic {
    if :: forks = 1 :: forks = 2 :: forks = 2; first_waits = true fi;
    parallelism_ = 2; running = 2; searching = 1; in_use = bit(0) | bit(1);
    run serve(1)
  }
  offer();
  if
  :: first_waits -> offer(); before_blocking()
  :: forks == 2 && !first_waits -> before_blocking(); top_ == 1 -> unblock(); offer()
  :: else
  fi;
  top_ == forks
}
