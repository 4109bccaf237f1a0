// The helper thread going to sleep, against arming a timer. Mirrors src/base/helper_thread.cpp and
// src/timer/shared_timers.cpp.
//
// Two threads arm a timer each, in a queue of their own, for either of two times. The clock moves at any moment, and at
// any moment the helper may be given a poller to sleep in. Asserts that it never sleeps past a timer's time, nor on its
// futex once it has a poller.
//
// WITHOUT_NEVER_DURING_SCAN    left_undone  `next_scan` keeps its old value while the helper scans the queues
// WITHOUT_INSERTING_FIRST      left_undone  an armer reads `next_scan` before it inserts its timer
// WITHOUT_FLAG_BEFORE_WAKE     left_undone  an armer wakes the helper, and then sets `has_earlier_timer`
// WITHOUT_COMPARE_IN_SLEEP     left_undone  the helper stores its kind of sleep over kNotified
// WITHOUT_BUSY_FIRST           left_undone  it stores kBusy after its callbacks
// WITHOUT_INTERRUPT            left_undone  wake_helper() knows only the futex
// WITHOUT_WAKE_FOR_POLLER      left_undone  set_helper_sleep() leaves the helper on its futex

#include "lib/faults.pml"

#define TIMERS 2
#define LAST_TIME 2
#define kNever (LAST_TIME + 1)

mtype = { kBusy, kNotified, kOnFutex, kInSleep };

byte clock = 1;
byte due[TIMERS] = kNever;  // kNever while it is in no queue
byte next_scan = kNever;
bool has_earlier_timer;

mtype helper_state = kBusy;
bool has_poller, is_interrupted, in_futex;
byte wakes_at;  // 0 unless the helper is in the kernel

inline wake_helper() {
  atomic { before = helper_state; helper_state = kNotified }
  atomic {
    if
    :: before == kOnFutex && in_futex -> wakes_at = 0
#ifndef WITHOUT_INTERRUPT
    :: before == kInSleep -> is_interrupted = true
#endif
    :: else
    fi;
    before = 0
  }
}

active [TIMERS] proctype armer() {
  byte deadline;
  mtype before;
  bool is_earlier;
#ifndef WITHOUT_INSERTING_FIRST
  atomic { select(deadline : 1 .. LAST_TIME); due[_pid] = deadline }
  atomic { is_earlier = (deadline < next_scan); deadline = 0 }
#else
  atomic { select(deadline : 1 .. LAST_TIME); is_earlier = (deadline < next_scan) }
  due[_pid] = deadline;
#endif
  if
  :: is_earlier ->
    is_earlier = false;
#ifndef WITHOUT_FLAG_BEFORE_WAKE
    has_earlier_timer = true;
    wake_helper()
#else
    wake_helper();
    has_earlier_timer = true
#endif
  :: else
  fi
}

active proctype set_helper_sleep() {
  mtype before;
  if
  :: has_poller = true;
#ifndef WITHOUT_WAKE_FOR_POLLER
    wake_helper()
#endif
  :: skip
  fi
}

inline expire_due(timer) {
  atomic { due[timer] = (due[timer] <= time -> kNever : due[timer]); next = (due[timer] < next -> due[timer] : next) }
}

inline serve_timers() {
  atomic { time = clock; next = next_scan }  // only the helper writes `next_scan`
  if
  :: atomic { !has_earlier_timer && time < next -> time = 0 }
  :: atomic { has_earlier_timer || time >= next -> has_earlier_timer = false; next = kNever }
#ifndef WITHOUT_NEVER_DURING_SCAN
    next_scan = kNever;
#endif
    expire_due(0);
    expire_due(1);
    atomic { next_scan = next; time = 0 }
  fi
}

active proctype helper() {
  byte time, next;
  bool uses_poller;
  do
  :: serve_timers();
#ifdef WITHOUT_BUSY_FIRST
    helper_state = kBusy;
#endif
    uses_poller = has_poller;
    atomic {
      if
#ifndef WITHOUT_COMPARE_IN_SLEEP
      :: helper_state != kBusy -> next = 0
#endif
      :: else -> helper_state = (uses_poller -> kInSleep : kOnFutex)
      fi
    }
    atomic { in_futex = !uses_poller; wakes_at = (uses_poller || helper_state == kOnFutex -> next : 0); next = 0 }
end:
    atomic {
      wakes_at <= clock || uses_poller && is_interrupted ->
      is_interrupted = is_interrupted && !uses_poller;
      wakes_at = 0; in_futex = false; uses_poller = false
    }
#ifndef WITHOUT_BUSY_FIRST
    helper_state = kBusy
#endif
  od
}

// `timeout` holds once no other process can move.
init {
  do :: clock < LAST_TIME -> clock++ :: break od;
  timeout;
  check(left_undone, wakes_at <= due[0] && wakes_at <= due[1] && !(has_poller && in_futex))
}
