// A carrier sleeping in its poller while others take events from it. Mirrors Poller::poll(), wait() and interrupt() in
// src/reactor/poller.cpp, and the order of Carrier::sleep(). An interrupt is delivered to only one caller.
//
// Two threads each leave work and wake the owner if it is listed as a sleeper. Then its scheduler closes, which
// interrupts it whether or not it is. A searcher and the watchdog poll twice each, at any time. Asserts that the owner
// does all the work, and ends.
//
// WITHOUT_PASSING_ON        hang  poll() keeps an interrupt that it has taken
// WITHOUT_FLAG_AFTER_POLL   hang  poll() reads `is_asleep_` before it takes the events
// WITHOUT_FLAG_BEFORE_LIST  hang  the owner sets `is_asleep_` only as it begins to wait
// WITHOUT_CHECK_OF_CLOSING  hang  its last check before it sleeps is only for work

#include "lib/faults.pml"

#define WAKERS 2
#define POLLS 2

bool is_asleep_, has_interrupt;
bool is_listed, is_closing;
byte work, done;

active proctype owner() {
  do
  :: atomic { work > 0 -> work--; done++ }
  :: work == 0 && is_closing -> break
  :: else ->
#ifndef WITHOUT_FLAG_BEFORE_LIST
    is_asleep_ = true;
#endif
    is_listed = true;
    if
    :: work > 0
#ifndef WITHOUT_CHECK_OF_CLOSING
    :: is_closing
#endif
    :: else ->
#ifdef WITHOUT_FLAG_BEFORE_LIST
      is_asleep_ = true;
#endif
      atomic { has_interrupt -> has_interrupt = false }
    fi;
    is_listed = false;
    is_asleep_ = false
  od
}

active [WAKERS] proctype waker() {
  work++;
  if
  :: atomic { is_listed -> is_listed = false }
    has_interrupt = true
  :: !is_listed
  fi
}

active proctype end_carriers() {
  done == WAKERS;
  is_closing = true;
  has_interrupt = true
}

active [2] proctype poll() {
  byte polls;
  bool is_taken, is_needed;
  do
  :: polls < POLLS ->
#ifndef WITHOUT_FLAG_AFTER_POLL
    atomic { is_taken = has_interrupt; has_interrupt = false }
    is_needed = is_asleep_;
#else
    is_needed = is_asleep_;
    atomic { is_taken = has_interrupt; has_interrupt = false }
#endif
    atomic {
#ifndef WITHOUT_PASSING_ON
      has_interrupt = has_interrupt || is_taken && is_needed;
#endif
      is_taken = false; is_needed = false; polls++
    }
  :: else -> break
  od
}
