// How a fork finds a thief. Mirrors ForkNode::offer() in src/pool/stealing/fork.cpp, and stealing_worker.cpp, over lib/crew.pml.
// The push is behind a store buffer. A deque is two counts here; fork_deque.pml has the rest.
//
// One worker forks while another is on its way to sleep, and a third seat is vacant. It forks once and stays busy; or
// it forks twice and blocks, and the first fork waits for the second; or it forks, blocks until that is stolen, and
// forks again. Asserts that every fork is stolen. It assumes that a store reaches memory within the millisecond of a
// nap.
//
// WITHOUT_SECOND_LOOK       hang  rest() does not look again after its nap
// WITHOUT_CALL_FOR_HELP     hang  offer() only pushes
// WITHOUT_JOINING_FORKERS   hang  offer() does not join the forkers
// WITHOUT_EMPTY_CHECK       hang  leave_forkers() leaves with forks in its deque
// WITHOUT_FORGETTING        hang  leave_forkers() leaves `is_forker_` set
// WITHOUT_LOOK_AFTER_BLOCK  hang  before_blocking() does not pass_on_work()

#define SEATS 3
#define WORDS 1
#define bottom_ 0
#include "lib/faults.pml"
#include "lib/crew.pml"
#include "lib/store_buffer.pml"

byte top_, forks;
bool first_waits;
bool is_forker_, in_forkers;  // what the forker remembers, and its bit in forkers_

inline call_worker() { call(); atomic { if :: called != NO_SEAT -> run serve(called) :: else fi; called = 0 } }

inline pass_on_work() {
  if
  :: needs_help() -> if :: in_forkers -> if :: top_ < memory[bottom_] -> call_worker() :: else fi :: else fi
  :: else
  fi
}

inline steal() { if :: in_forkers -> atomic { has_fork = (top_ < memory[bottom_]); top_ = top_ + has_fork } :: else fi }

inline rest() {
  sit_down();
  pass_on_work();
#ifndef WITHOUT_SECOND_LOOK
  empty(buffer) || news[seat] != kNoNews;  // nap()
  pass_on_work();
#endif
  await_call()
}

proctype serve(byte seat) {
  byte called;
  bool has_fork, is_seated = true;
  do
  :: is_seated ->
    if :: !has_surplus() -> steal() :: else fi;
    if
    :: has_fork ->
      searching--;
      pass_on_work();
      atomic { top_ == forks || !first_waits -> has_fork = false; searching++ }
    :: else -> rest()
    fi
  :: else -> break
  od
}

inline offer() {
#ifndef WITHOUT_JOINING_FORKERS
  if :: !is_forker_ -> atomic { fence(); is_forker_ = true; in_forkers = true } :: else fi;
#endif
  store(bottom_, own_view[bottom_] + 1);
#ifndef WITHOUT_CALL_FOR_HELP
  if :: needs_help() -> fence(); call_worker() :: else fi
#endif
}

inline leave_forkers() {
  if
#ifndef WITHOUT_EMPTY_CHECK
  :: top_ < own_view[bottom_]
#endif
  :: else ->
#ifndef WITHOUT_FORGETTING
    is_forker_ = false;
#endif
    in_forkers = false
  fi
}

inline before_blocking() {
  fence();
  block();
  leave_forkers();
#ifndef WITHOUT_LOOK_AFTER_BLOCK
  pass_on_work()
#endif
}

init {
  byte called;
  atomic {
    if :: forks = 1 :: forks = 2 :: forks = 2; first_waits = true fi;
    parallelism_ = 2; running = 2; searching = 1; news[0] = kCalled; news[1] = kCalled;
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
