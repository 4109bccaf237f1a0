// A carrier that is stuck, a spare and the shortage, over lib/carriers.pml. The watchdog mirrors Supervisor::tick() and
// provide_carriers() in src/vthread/watchdog/supervisor.cpp, and SchedulerCore::start_spare().
//
// The watchdog does the least that it may before it becomes dormant: it marks a carrier once for each thread that it
// runs, perhaps too late, unmarks one that sleeps, and answers each request for a spare. There is one spare at most,
// which may end and be started again. Asserts that every thread runs though one keeps its carrier, and that the
// shortage is 0 in the end.
//
// WITHOUT_CHECK_ON_STANDBY   left_undone   a spare does not check the injection queue once it is on standby
// WITHOUT_CHECK_AFTER_PUSH   left_undone   schedule() checks whether its carrier is stuck only before it pushes
// WITHOUT_ASKING_WATCHDOG    left_undone   whoever finds no spare to wake leaves the watchdog dormant
// WITHOUT_ASKING_AGAIN       left_undone   the watchdog clears the request, and does not check the injection queue
// WITHOUT_UNMARKING_SLEEPER  wrong_result  it leaves the mark on a carrier that has fallen asleep

#define REGULARS 1
#define SPINS 0
#define THREADS 2

#include "lib/faults.pml"
#include "lib/carriers.pml"

#define kSpare 1
#define seems_asleep(carrier) (!is_running[carrier] || is_asleep[carrier] || list_of[carrier] == kSleepers)

inline provide_carriers() {
  wants_spare_ = false;
#ifndef WITHOUT_ASKING_AGAIN
  if :: injected > 0 -> wake_one() :: else fi;
#endif
  if :: atomic { threads_wait -> threads_wait = false }; wake_searcher() :: else fi;
  if
  :: atomic { wants_spare_ && !is_running[kSpare] -> wants_spare_ = false }
    shortage_--;
    is_running[kSpare] = true
  :: atomic { wants_spare_ && is_running[kSpare] -> is_at_limit = true }
  :: !wants_spare_
  fi
}

active proctype watchdog() {
  byte moving, chosen, index;
  bool threads_wait, is_at_limit;
  assert(_pid == kWatchdog);
end:
  do
  :: atomic { if :: is_unexamined[0] -> index = 0 :: is_unexamined[1] -> index = 1 fi; is_unexamined[index] = false }
    mark_stuck(index);
    atomic { index = 0; is_watchdog_asked = is_watchdog_asked || wants_spare_ }
#ifndef WITHOUT_UNMARKING_SLEEPER
  :: atomic { if :: is_stuck[0] && seems_asleep(0) -> index = 0 :: is_stuck[1] && seems_asleep(1) -> index = 1 fi }
    unmark_stuck(index);
    index = 0
#endif
  :: atomic {
      is_watchdog_asked || is_at_limit && !is_running[kSpare] ->
      is_watchdog_asked = false;
      is_at_limit = false;
      threads_wait = (queued[0] + queued[1] > 0)
    }
    provide_carriers()
  od
}
