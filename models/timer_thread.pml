// The timer thread going to sleep, against arming a timer. Mirrors src/timer/timer_thread.cpp.
//
// Two threads arm a timer each, in either of two queues, for any of three times. The clock moves at any moment. Asserts
// that the thread never sleeps past a timer's time.
//
// WITHOUT_NEVER_WHILE_LOOKING  left_undone  `next_look` keeps its old value while the thread looks at the queues
// WITHOUT_EARLY_RINGS          left_undone  the thread reads the doorbell after it has looked
// WITHOUT_INSERTING_FIRST      left_undone  an armer reads `next_look` before it inserts its timer
// WITHOUT_COUNTING_RING        left_undone  an armer only wakes the futex

#include "lib/faults.pml"

#define TIMERS 2
#define QUEUES 2
#define LAST_TIME 3
#define kNever (LAST_TIME + 1)

byte clock = 1;
byte due[TIMERS] = kNever, queue_of[TIMERS];  // kNever while it is in no queue
byte next_look = kNever, doorbell;
byte wakes_at;  // 0 unless the thread is in its futex

inline insert() { atomic { due[_pid] = deadline; if :: queue_of[_pid] = 0 :: queue_of[_pid] = 1 fi } }

active [TIMERS] proctype armer() {
  byte deadline;
  bool must_ring;
  select(deadline : 1 .. LAST_TIME);
#ifndef WITHOUT_INSERTING_FIRST
  insert();
  must_ring = (deadline < next_look);
#else
  must_ring = (deadline < next_look);
  insert();
#endif
  if
  :: must_ring ->
#ifndef WITHOUT_COUNTING_RING
    doorbell++;
#endif
    wakes_at = 0
  :: else
  fi
}

#define is_due(timer) (queue_of[timer] == queue && due[timer] <= time)

// The lock is taken for each timer, and once more to find none.
inline expire_due() {
  do
  :: atomic { is_due(0) -> due[0] = kNever }
  :: atomic { is_due(1) -> due[1] = kNever }
  :: atomic {
      !is_due(0) && !is_due(1) ->
      next = (queue_of[0] == queue && due[0] < next -> due[0] : next);
      next = (queue_of[1] == queue && due[1] < next -> due[1] : next);
      break
    }
  od
}

active proctype serve_timers() {
  byte rings, time, next, queue;
  do
  :: rings = doorbell;
#ifndef WITHOUT_NEVER_WHILE_LOOKING
    next_look = kNever;
#endif
    atomic { time = clock; next = kNever }
    for (queue : 0 .. QUEUES - 1) { expire_due() }
    next_look = next;
#ifdef WITHOUT_EARLY_RINGS
    rings = doorbell;
#endif
    atomic { wakes_at = (doorbell == rings -> next : 0); rings = 0; time = 0; next = 0 }
end:
    atomic { wakes_at <= clock -> wakes_at = 0 }
  od
}

// `timeout` holds once no other process can move.
init {
  do :: clock < LAST_TIME -> clock++ :: break od;
  timeout;
  check(left_undone, wakes_at <= due[0] && wakes_at <= due[1])
}
