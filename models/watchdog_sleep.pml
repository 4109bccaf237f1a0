// The watchdog lying dormant. Mirrors Watchdog::run() and sleep(), StallDetector::examine() and is_unchanged(), all in
// src/vthread/watchdog, and watchdog_waker.* and SchedulerCore::awake_set() in src/vthread/scheduler.
//
// A carrier wakes, runs threads, announces calls and sleeps, any number of times and in any order, and may stop for
// good in a thread or asleep. Another thread may ask for a spare. Asserts that the watchdog lies dormant only while the
// carrier is asleep or marked stuck, and no request waits. spare_carriers.pml takes that as given.
//
// WITHOUT_WAKE_AFTER_SLEEP  left_undone  a carrier that wakes leaves the watchdog dormant
// WITHOUT_WAKE_ON_UNMARK    left_undone  so does one that is no longer stuck
// WITHOUT_SECOND_CHECK      left_undone  the watchdog does not re-check the carrier after it has stored kDormant
// WITHOUT_COMPARE_IN_SLEEP  left_undone  it stores kDormant over kWoken
// WITHOUT_AWAKE_FIRST       left_undone  it stores kAwake after its tick
// WITHOUT_INSERTING_AGAIN   left_undone  a carrier that wakes just as it is erased from the awake set stays out

#include "lib/faults.pml"

#define kWoken 0
#define kShortTick 1
#define kLongTick 2
#define kAwake 3
#define kDormant 4

byte watchdog_sleep = kAwake;
bool has_event;  // the eventfd
bool is_asleep = true, is_stuck, wants_spare, is_in_awake_set;
bool has_changed;  // its switches or its call sequence, since the watchdog last read them

inline wake_watchdog(shortest) {
  if
  :: watchdog_sleep >= shortest ->
    atomic { must_write = (watchdog_sleep != kWoken && watchdog_sleep != kAwake); watchdog_sleep = kWoken }
    atomic { has_event = has_event || must_write; must_write = false }
  :: else
  fi
}

inline unmark_stuck() {
  if
  :: atomic { is_stuck -> is_stuck = false }
#ifndef WITHOUT_WAKE_ON_UNMARK
    wake_watchdog(kDormant)
#endif
  :: !is_stuck
  fi
}

// A pinned wait is not counted, as a call is.
inline advance_call_sequence() { has_changed = has_changed || is_call }

active proctype carrier() {
  bool must_write, is_call;
  do
  :: is_asleep = false;
    if :: !is_in_awake_set -> is_in_awake_set = true :: else fi;
#ifndef WITHOUT_WAKE_AFTER_SLEEP
    wake_watchdog(kDormant);
#endif
    do
    :: has_changed = true;
      unmark_stuck()
    :: if :: is_call = true :: is_call = false fi;
      advance_call_sequence();
      if :: is_stuck = true :: is_call fi;
      wake_watchdog(kLongTick);
      if :: skip :: goto stopped fi;
      advance_call_sequence();
      unmark_stuck()
    :: goto stopped
    :: is_asleep = true; break
    od
  :: break
  od;
stopped:
}

active proctype requester() {
  bool must_write;
  if :: wants_spare = true; wake_watchdog(kShortTick) :: skip fi
}

// Any hold may be long enough to mark the carrier, and any later one to count as kLongHeld.
inline examine() {
  sleeps = is_asleep;
  atomic { is_needed = has_changed; has_changed = false }
  was_stuck = is_stuck;
  if
  :: atomic { sleeps -> was_asleep = true; sleeps = false }
    unmark_stuck()
  :: atomic { !sleeps -> is_needed = is_needed || was_asleep; was_asleep = false }
    if
    :: is_needed = true
    :: !is_needed -> is_stuck = true; is_needed = !was_stuck
    fi
  fi
}

inline tick() {
  if
  :: is_in_awake_set ->
    if :: is_asleep -> is_in_awake_set = false :: else fi;
    examine();
#ifndef WITHOUT_INSERTING_AGAIN
    is_in_awake_set = is_in_awake_set || !was_asleep
#endif
  :: atomic { !is_in_awake_set -> is_needed = false }
  fi;
  atomic { is_needed = is_needed || wants_spare; wants_spare = false; was_stuck = false }
}

active proctype watchdog() {
  bool must_write, is_needed, sleeps, was_stuck, was_asleep = true;
  do
#ifndef WITHOUT_AWAKE_FIRST
  :: watchdog_sleep = kAwake;
    tick();
#else
  :: tick();
    watchdog_sleep = kAwake;
#endif
    if
#ifndef WITHOUT_COMPARE_IN_SLEEP
    :: watchdog_sleep != kAwake
    :: atomic { watchdog_sleep == kAwake && !is_needed -> watchdog_sleep = kDormant }
#else
    :: is_needed && watchdog_sleep != kAwake
    :: atomic { !is_needed -> watchdog_sleep = kDormant }
#endif
#ifndef WITHOUT_SECOND_CHECK
      if
      :: is_in_awake_set -> is_needed = was_asleep || !is_stuck; is_needed = is_needed || has_changed
      :: else
      fi;
#endif
end:
      atomic { is_needed || has_event -> has_event = has_event && is_needed }
    :: atomic { watchdog_sleep == kAwake && is_needed -> select(watchdog_sleep : kShortTick .. kLongTick) }
      has_event = false
    fi
  od
}

// `timeout` holds once no other process can move.
init {
  timeout;
  check(left_undone, (is_asleep || is_stuck) && !wants_spare)
}
