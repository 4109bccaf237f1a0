// Mirrors src/pool/stealing/worker_slots.cpp. A section under the crew's lock is one step for each time that it meets the tally, which
// others change without the lock. The model defines SEATS, as 2 or 3.

#define NO_SEAT SEATS
#define needs_help() (running < parallelism_ && searching == 0 && running + blocked < SEATS)
#define has_idle() (news[0] == kNoNews || news[1] == kNoNews || news[SEATS - 1] == kNoNews)
#define has_surplus() (running > parallelism_)

mtype = { kVacant, kNoNews, kCalled, kDismissed };

byte parallelism_, running, searching, blocked;
mtype news[SEATS] = kVacant;  // the idle seats are those with kNoNews
bool crew_lock, dismissed_;

inline summon(which) { news[which] = kCalled; running++; searching++ }

// Any idle seat may be the one that sat down last.
inline call_idle() {
  if
  :: news[0] == kNoNews -> summon(0)
  :: news[1] == kNoNews -> summon(1)
  :: SEATS > 2 && news[SEATS - 1] == kNoNews -> summon(SEATS - 1)
  :: else
  fi
}

// Leaves a seat in `called` if the caller has to start a thread for it.
inline call() {
  if
  :: atomic { !crew_lock && (dismissed_ || !needs_help()) -> called = NO_SEAT }
  :: atomic { !crew_lock && !dismissed_ && needs_help() -> crew_lock = true }
    atomic {
      if
      :: has_idle() -> call_idle(); called = NO_SEAT
      :: else -> called = 0; do :: news[called] != kVacant -> called++ :: else -> summon(called); break od
      fi;
      crew_lock = false
    }
  fi
}

inline cancel_call() {
  atomic { !crew_lock -> crew_lock = true; news[called] = kVacant; running--; searching--; called = 0 }
  atomic {
#ifndef WITHOUT_CALL_ON_CANCEL
    call_idle();
#endif
    crew_lock = false
  }
}

inline block() { atomic { running--; blocked++ } }
inline unblock() { atomic { running++; blocked-- } }
inline sit_down() { atomic { !crew_lock -> news[seat] = kNoNews; running--; searching-- } }

// Whether the keep-alive runs out is chosen first, so that it cannot make up for a lost call.
inline await_call() {
  if
  :: skip;
end_asleep:
    news[seat] != kNoNews
  :: skip
  fi;
  is_seated = (news[seat] == kCalled);
  atomic {
    is_seated || !crew_lock;
#ifndef WITHOUT_LATE_NEWS
    is_seated = (news[seat] == kCalled);
#endif
    news[seat] = (is_seated -> kCalled : kVacant)
  }
}

inline dismiss_if(is_done) {
  d_step {
    !crew_lock;
    if
    :: !dismissed_ && running + blocked == 0 && is_done ->
      dismissed_ = true;
      for (called in news) { news[called] = (news[called] == kNoNews -> kDismissed : news[called]) }
    :: else
    fi;
    called = 0
  }
}
