// The runtime's own lock, whose unlock() is a load and then a store. Mirrors include/bobbin/base/detail/lock.hpp and
// src/base/lock.cpp. The other models take it as correct.
//
// Three threads take it twice each. Asserts that they exclude each other, and that none sleeps for ever. A sleep times
// out only when nothing else can move, and then only an unlock that has missed a waiter's mark may be the reason.
//
// WITHOUT_TIME_LIMIT    hang          a waiter sleeps until it is woken
// WITHOUT_WAKE          left_undone   unlock() wakes nobody, and leaves every waiter to its time limit
// WITHOUT_KEEPING_MARK  left_undone   a waiter that has slept takes the lock as if nobody else waited

#include "lib/faults.pml"

#define THREADS 3
#define kFree 0
#define kHeld 1
#define kHeldWithSleepers 2

byte state_, holders;
bool is_asleep[THREADS];
bool has_missed_mark;

inline futex_wait() {
  atomic { is_asleep[_pid] = (state_ == kHeldWithSleepers) }
  if
  :: !is_asleep[_pid]
#ifndef WITHOUT_TIME_LIMIT
  :: atomic { timeout -> check(left_undone, has_missed_mark); is_asleep[_pid] = false }
#endif
  fi
}

inline wake_one() {
  atomic {
    if
    :: is_asleep[0] -> is_asleep[0] = false
    :: is_asleep[1] -> is_asleep[1] = false
    :: is_asleep[2] -> is_asleep[2] = false
    :: else
    fi
  }
}

inline lock() {
  if
  :: atomic { state_ == kFree -> state_ = kHeld }
  :: else ->
    do
    :: atomic {
        state_ == kFree ->
#ifndef WITHOUT_KEEPING_MARK
        state_ = kHeldWithSleepers
#else
        state_ = kHeld
#endif
      }
      break
    :: atomic { state_ != kFree -> state_ = kHeldWithSleepers }
      futex_wait()
    od
  fi
}

inline unlock() {
  has_sleepers = (state_ == kHeldWithSleepers);
  atomic { has_missed_mark = has_missed_mark || !has_sleepers && state_ == kHeldWithSleepers; state_ = kFree }
#ifndef WITHOUT_WAKE
  if :: has_sleepers -> wake_one() :: else fi
#endif
}

active [THREADS] proctype thread() {
  byte turn;
  bool has_sleepers;
  for (turn : 1 .. 2) {
    lock();
    atomic { holders++; check(wrong_result, holders == 1) }
    holders--;
    unlock()
  }
}
