// Submitters that wait for room, under BlockPolicy. Mirrors src/pool/service/bounded_core.cpp, PoolCore::admit() and
// choose_step(), and src/park/event_count.hpp.
//
// Three threads submit to a full pool of one worker, whose queue holds one job or none. Any wait may time out, any job
// may be cancelled or run for ever, and the pool is shut down at any time. Asserts that nobody sleeps while there is
// room, or after the shutdown.
//
// WITHOUT_LOOK_AT_RINGS     left_undone  Bell::wait() parks although it has rung since the refusal
// WITHOUT_STAYING_BLOCKED   left_undone  announce_room() clears `has_blocked_` although others may be parked
// WITHOUT_ROOM_ON_WITHDRAW  left_undone  withdraw() does not announce_room()
// WITHOUT_PASSING_ON        left_undone  a submitter that was woken for a cancelled job does not announce_room()
// WITHOUT_WAKE_BLOCKED      hang         shutdown leaves the submitters parked

#include "lib/faults.pml"
#include "lib/lock.pml"

#define bit(index) (1 << (index))

bool lock_, has_blocked_, is_shutdown, is_idle;
byte capacity_, queued;
byte rings_, waiters;  // the Bell; a bit for each submitter, any of whom may be the first

inline announce_room() {
  if
  :: has_blocked_ ->
    rings_++;
    atomic {
#ifndef WITHOUT_STAYING_BLOCKED
      has_blocked_ = (waiters != 0);
#else
      has_blocked_ = false;
#endif
      if
      :: waiters & bit(0) -> waiters = waiters & ~bit(0)
      :: waiters & bit(1) -> waiters = waiters & ~bit(1)
      :: waiters & bit(2) -> waiters = waiters & ~bit(2)
      :: else
      fi
    }
  :: else
  fi
}

inline admit() {
  lock(lock_);
  if
  :: is_shutdown -> is_done = true
  :: !is_shutdown && is_idle -> is_idle = false; is_done = true
  :: !is_shutdown && !is_idle && queued < capacity_ ->
    is_done = true;
    if
    :: queued++
    :: skip;  // it is cancelled already
#ifndef WITHOUT_PASSING_ON
      announce_room()
#endif
    fi
  :: else -> atomic { has_blocked_ = true; room_seen = rings_ }
  fi;
  unlock(lock_)
}

// A waiter that times out and finds itself claimed counts as woken.
inline await_room() {
  atomic {
#ifndef WITHOUT_LOOK_AT_RINGS
    waiters = waiters | (rings_ == room_seen -> self : 0);
#else
    waiters = waiters | self;
#endif
    room_seen = 0
  }
  if
  :: skip; !(waiters & self)
  :: atomic { is_done = (waiters & self) != 0; waiters = waiters & ~self }
  fi
}

proctype submitter(byte self) {
  byte room_seen;
  bool is_done;
  do
  :: !is_done -> admit(); if :: !is_done -> await_room() :: else fi
  :: else -> break
  od
}

proctype worker() {
end:
  do
  :: atomic { !is_idle && !lock_ -> lock_ = true }
    announce_room();
    atomic { if :: queued > 0 -> queued-- :: else -> is_idle = true fi; unlock(lock_) }
  :: !is_idle -> break  // its job never ends
  od
}

proctype canceller() {
  if
  :: atomic { queued > 0 && !lock_ -> lock_ = true; queued-- }
#ifndef WITHOUT_ROOM_ON_WITHDRAW
    announce_room();
#endif
    unlock(lock_)
  :: skip
  fi
}

// `timeout` holds once no other process can move.
init {
  atomic {
    if :: capacity_ = 1; queued = 1 :: skip fi;
    run submitter(bit(0)); run submitter(bit(1)); run submitter(bit(2)); run worker(); run canceller()
  }
  if :: skip; timeout; check(left_undone, waiters == 0 || !(is_idle || queued < capacity_)) :: skip fi;
  atomic { !lock_ -> is_shutdown = true }
#ifndef WITHOUT_WAKE_BLOCKED
  lock(lock_);
  if :: has_blocked_ -> has_blocked_ = false; rings_++; waiters = 0 :: else fi;
  unlock(lock_)
#endif
}
