// Two carriers and their idle set. Mirrors idle_set.*, carrier_idle.cpp and the loop of carrier.cpp, in
// src/vthread/scheduler. Queues are counts, since run_queue.pml follows each thread.
//
// Of THREADS threads, any may be started from outside or by another, and one may keep its carrier until all the others
// have run. The model defines REGULARS, as 1 or 2, and whether a carrier SPINS. One that is not regular is a spare.
// It assumes that an interrupt is never lost, and that marking a carrier and adding to the shortage are one step.

#define CARRIERS 2
#define is_spare(carrier) ((carrier) >= REGULARS)
#define me _pid
#define peer (1 - _pid)
#define kWatchdog 4  // the process that a model adds

mtype = { kUnlisted, kSleepers, kStandby };

byte unstarted = THREADS, unmounted = THREADS;
bool has_holder;
byte injected, queued[CARRIERS];

// The idle set.
bool has_searcher_, wants_spare_;
short shortage_ = REGULARS - CARRIERS;  // a spare is left from earlier
byte spinners_;
mtype list_of[CARRIERS] = kUnlisted;
bool is_woken_to_search[CARRIERS];
#define has_any(list) (list_of[0] == list || list_of[1] == list)

bool is_stuck[CARRIERS];

// For the watchdog, which only a model with a spare has.
bool is_running[CARRIERS] = true, is_watchdog_asked;
bool is_asleep[CARRIERS];      // on standby, after its last check
bool is_unexamined[CARRIERS];  // it runs a thread, and the watchdog has yet to mark it for that
#if REGULARS < CARRIERS
#define publish(field, value) field[me] = value
#else
#define publish(field, value) skip
#endif

// A wake-up is one step, from the check before the idle set's lock to the interrupt. Any sleeper may be chosen.
inline wake(searches) {
  atomic {
    if
    :: !has_any(kSleepers) && shortage_ > 0 && !has_any(kStandby) ->
      wants_spare_ = true;
#ifndef WITHOUT_ASKING_WATCHDOG
      is_watchdog_asked = is_watchdog_asked || _pid != kWatchdog
#endif
    :: (has_any(kSleepers) || shortage_ > 0 && has_any(kStandby)) && !(searches && has_searcher_) ->
      if
      :: list_of[0] == kSleepers -> chosen = 0
      :: list_of[1] == kSleepers -> chosen = 1
      :: else -> chosen = 1; shortage_--
      fi;
      has_searcher_ = has_searcher_ || searches;
      is_woken_to_search[chosen] = searches;
      list_of[chosen] = kUnlisted;
      chosen = 0
    :: else
    fi
  }
}

#define can_wake() (has_any(kSleepers) || shortage_ > 0 && !wants_spare_)

inline wake_one() { atomic { if :: spinners_ == 0 && can_wake() -> wake(false) :: else fi } }
inline wake_searcher() { atomic { if :: !has_searcher_ && can_wake() -> wake(true) :: else fi } }

inline add_to(list) { atomic { list_of[me] = list; wants_spare_ = wants_spare_ && list != kStandby } }

// Leaves whether it was woken in `is_needed`.
inline remove() {
  is_needed = is_needed || list_of[me] == kUnlisted;
  is_searching = is_searching || is_woken_to_search[me];
  list_of[me] = kUnlisted;
  is_woken_to_search[me] = false;
  publish(is_asleep, false)
}

inline inject() {
  if
  :: atomic { injected == 0 -> injected++ }
    wake_one()
  :: atomic { injected > 0 -> injected++ }
  fi
}

inline take_over(carrier) {
  do
  :: atomic { queued[carrier] > 0 -> moving = queued[carrier]; queued[carrier] = 0 }
    atomic { injected = injected + moving; moving = 0 }
  :: else -> break
  od;
  if :: injected > 0 -> wake_one() :: else fi
}

inline mark_stuck(carrier) {
  atomic { shortage_ = shortage_ + !is_stuck[carrier]; is_stuck[carrier] = true }
  take_over(carrier)
}

inline unmark_stuck(carrier) { atomic { shortage_ = shortage_ - is_stuck[carrier]; is_stuck[carrier] = false } }

inline schedule() {
  if
  :: is_stuck[me] -> inject()
  :: else ->
    if
    :: atomic { queued[me] == 0 -> queued[me]++ }
      if
#ifndef WITHOUT_CHECK_AFTER_PUSH
      :: is_stuck[me] -> take_over(me)
#endif
      :: else ->
#ifndef WITHOUT_SEARCHER_ON_PUSH
        wake_searcher()
#endif
      fi
    :: atomic { queued[me] > 0 -> queued[me]++ }
    fi
  fi
}

inline choose_next() {
  unmark_stuck(me);
  if
  :: is_spare(me) && shortage_ < 0
  :: else ->
    if
    :: atomic { injected > 0 -> moving = (injected + REGULARS - 1) / REGULARS; injected = injected - moving }
      atomic { queued[me] = queued[me] + moving; moving = 0; expects_injected = SPINS }
#ifndef WITHOUT_WAKE_FOR_THE_REST
      if :: injected > 0 -> wake_one() :: else fi
#endif
    :: injected == 0
    fi;
    atomic { has_next = (queued[me] > 0); queued[me] = queued[me] - has_next }
#ifndef WITHOUT_SEARCHER_FOR_THE_REST
    if :: queued[me] > 0 -> wake_searcher() :: else fi
#endif
  fi
}

inline stop_searching() {
  if
  :: atomic { is_searching -> is_searching = false; has_searcher_ = false }
#ifndef WITHOUT_REPLACING_SEARCHER
    if :: queued[0] + queued[1] > 0 -> wake_searcher() :: else fi
#endif
  :: else
  fi
}

inline try_become_searcher() { atomic { is_searching = !has_searcher_; has_searcher_ = true } }

// A thief may leave a thread where it is, and the searcher may go on though it has seen none.
inline search() {
#ifndef WITHOUT_RESIGNING_FIRST
  if :: is_searching -> has_searcher_ = false :: else fi;
#endif
  if
  :: atomic {
      queued[me] == 0 && queued[peer] > 0 ->
      moving = (queued[peer] + 1) / 2;
      queued[peer] = queued[peer] - moving
    }
    atomic { queued[me] = queued[me] + moving; moving = 0; is_worth_repeating = true }
  :: atomic { queued[me] + queued[peer] > 0 || is_searching -> is_worth_repeating = true }
  :: queued[me] + queued[peer] == 0
  fi;
#ifdef WITHOUT_RESIGNING_FIRST
  if :: is_searching -> has_searcher_ = false :: else fi;
#endif
  atomic {
    if :: is_worth_repeating -> try_become_searcher() :: else -> is_searching = false fi;
    is_timed = is_searching || queued[me] > 0;
    is_worth_repeating = false
  }
}

// Sets `is_needed`. A timed sleep ends by itself.
inline sleep() {
  add_to(kSleepers);
  if
#ifndef WITHOUT_LAST_CHECK
  :: atomic { injected > 0 -> is_needed = true }
#endif
  :: else ->
    search();
end_in_sleep:
    is_timed || is_spare(me) || list_of[me] == kUnlisted
  fi;
  atomic { remove(); is_needed = is_needed || is_timed || !is_spare(me); is_timed = false }
}

// The spare's time may run out whenever it waits, and then its platform thread ends.
inline stand_by() {
  add_to(kStandby);
  stop_searching();
#ifndef WITHOUT_CHECK_ON_STANDBY
  take_over(me);
#endif
  publish(is_asleep, true);
  atomic { remove(); is_running[me] = is_needed; is_needed = false }
}

inline spin_for_injected() {
  if
  :: atomic { expects_injected -> expects_injected = false; spinners_++ }
    is_needed = (injected > 0);
    spinners_--
  :: else
  fi
}

inline await_work() {
  if
  :: atomic { is_spare(me) && shortage_ < 0 -> shortage_++ }
    stand_by()
  :: else ->
    if
    :: queued[me] > 0
    :: else ->
#if SPINS
      spin_for_injected();
#endif
      if :: !is_needed -> sleep() :: else fi;
      if
      :: is_needed -> is_needed = false
      :: atomic { !is_needed -> unmark_stuck(me); shortage_++ }
        stand_by()
      fi
    fi
  fi
}

// The thread computes or blocks unannounced, or else announces a call or a pinned wait.
inline hold_carrier() {
  if
  :: skip;
    unmounted == 0
#if REGULARS < CARRIERS
  :: mark_stuck(me);
    unmounted == 0;
    unmark_stuck(me)
#endif
  fi
}

inline run_thread() {
  atomic { has_next = false; unmounted--; publish(is_unexamined, true) }
  do
  :: atomic { unstarted > 0 -> unstarted-- }
    schedule()
  :: atomic { !has_holder && unmounted > 0 -> has_holder = true }
    hold_carrier();
    break
  :: break
  od;
  publish(is_unexamined, false)
}

active [CARRIERS] proctype serve() {
  byte moving, chosen;
  bool has_next, expects_injected, is_searching, is_worth_repeating, is_timed, is_needed;
end_without_thread:
  do
  :: is_running[me] || !is_spare(me) ->
    choose_next();
    if :: has_next -> stop_searching(); run_thread() :: else -> await_work() fi
  od
}

active proctype external_thread() {
  byte chosen;
  do
  :: atomic { unstarted > 0 -> unstarted-- }
    inject()
  :: unstarted == 0 -> break
  od
}

// `timeout` holds once no other process can move.
active proctype at_rest() {
  timeout;
  check(left_undone, unmounted == 0);
  check(wrong_result, !has_searcher_ && shortage_ == 0)
}
