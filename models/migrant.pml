// The hand-over of a thread that may migrate. Mirrors src/vthread/carrier_migrants.cpp,
// ThreadControl::suspend_as_migrant(), Roster::requeue() and steal(), over lib/parker.pml. Of the inbox it keeps only
// whether a carrier sleeps; carrier_sleep.pml has the rest.
//
// The thread parks or yields, and either of two carriers may run it next. Asserts what platform_parker.pml does, that
// it is mounted only once its registers are saved, that it is in one place at a time, and that no waker touches the
// scheduler once the thread has ended.
//
// WITHOUT_LEAVING_FIRST      too_early       it marks itself unmounted on its own stack, as a resident does
// WITHOUT_REQUEUE_ON_NEWS    hang            see_off() drops a thread whose news came as it left
// WITHOUT_ONE_RESUME         done_twice      every waker resumes the thread, and not just the first
// WITHOUT_ANNOUNCING_LOCKED  use_after_free  requeue() announces after it has released the lock
// WITHOUT_SETTING_CARRIER    wrong_result    try_prepare() leaves `carrier` as it was
// WITHOUT_DISARM             use_after_free  the alarm stays with the timer thread

#include "lib/faults.pml"
#include "lib/parker.pml"

#define NOWHERE 2

bool roster_lock[2], is_asleep[2];
byte fresh_in = NOWHERE, resident_of = 0;
byte carrier = 0;     // ThreadControl::carrier
byte mounted_on = 0;  // NOWHERE once its registers are saved
bool has_yielded, has_ended;
bool is_away;         // it is marked as unmounted, and nobody has resumed it

// The scheduler may be destroyed as soon as its last thread has been cleared up.
#define scheduler_freed parker_freed

inline futex_wake() { assert(false) }

inline nudge(which) { atomic { check(use_after_free, !scheduler_freed); is_asleep[which] = false } }

inline requeue(which) {
  atomic {
    lock(roster_lock[which]);
    check(wrong_result, resident_of == which);
    resident_of = NOWHERE; fresh_in = which
  }
#ifndef WITHOUT_ANNOUNCING_LOCKED
  nudge(which);
  unlock(roster_lock[which])
#else
  unlock(roster_lock[which]);
  nudge(which)
#endif
}

inline resume() {
  atomic { check(use_after_free, !parker_freed); check(done_twice, is_away); is_away = false; seen = carrier }
  requeue(seen);
  seen = 0
}

inline try_mark_unmounted() { atomic { try_mark(kUnmounted); is_away = marked } }

inline let_go(to_yield) {
  atomic { has_yielded = to_yield; mounted_on = NOWHERE }
  mounted_on != NOWHERE
}

inline suspend() {
  if
  :: has_news()
  :: else ->
    if :: deadline == kReal -> arm() :: else fi;
#ifndef WITHOUT_LEAVING_FIRST
    let_go(false);
#else
    try_mark_unmounted();
    if :: marked -> let_go(false) :: else fi;
#endif
    if :: deadline == kReal -> disarm() :: else fi
  fi
}

active proctype thread() {
  bool marked;
  if :: let_go(true) :: skip fi;
  live();
  atomic { has_ended = true; mounted_on = NOWHERE }
}

inline see_off() {
  if
  :: has_yielded -> requeue(self)
#ifndef WITHOUT_LEAVING_FIRST
  :: else ->
    try_mark_unmounted();
#ifndef WITHOUT_REQUEUE_ON_NEWS
    if :: !marked -> requeue(self) :: else -> marked = false fi
#endif
#else
  :: else
#endif
  fi
}

inline run_thread() {
  mounted_on != self;
  if
  :: has_ended -> atomic { !roster_lock[self] -> check(wrong_result, resident_of == self); parker_freed = true }
  :: else -> see_off()
  fi
}

proctype carrier_thread(byte self) {
  bool marked;
  if :: self == 0 -> run_thread() :: else fi;
  do
  :: atomic { fresh_in == self && !roster_lock[self] -> fresh_in = NOWHERE; resident_of = self }  // admit_oldest()
#ifndef WITHOUT_SETTING_CARRIER
    carrier = self;
#endif
    atomic { check(too_early, mounted_on == NOWHERE); mounted_on = self }
    run_thread()
  :: atomic { fresh_in == 1 - self && !roster_lock[1 - self] -> fresh_in = NOWHERE }  // steal()
    atomic { !roster_lock[self] -> fresh_in = self }                                  // adopt()
  :: atomic { fresh_in != self -> is_asleep[self] = true }                            // no thief is sure to come
end:
    !is_asleep[self]
  od
}

init { atomic { run carrier_thread(0); run carrier_thread(1) } }

#include "lib/wakers.pml"
