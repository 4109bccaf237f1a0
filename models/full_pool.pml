// Submitters that wait for room, under BlockPolicy. Mirrors src/pool/service/bounded_core.cpp, PoolCore::admit() and
// choose_step(), and src/park/event_count.hpp.
//
// Three threads submit to a full pool of one worker, whose queue holds one job or none. Any wait may time out, any job
// may be cancelled or run for ever, and the pool is shut down at any time. Asserts that no submitter sleeps while there
// is room, or after the shutdown.
//
// WITHOUT_EPOCH_CHECK        left_undone  EventCount::wait() parks although the epoch has moved since the refusal
// WITHOUT_STAYING_BLOCKED    left_undone  announce_room() clears `has_blocked_submitter_` although others may be parked
// WITHOUT_ROOM_ON_WITHDRAW   left_undone  withdraw() does not announce_room()
// WITHOUT_ROOM_IF_CANCELLED  left_undone  enqueue() does not announce_room() when its job is cancelled already
// WITHOUT_WAKE_SUBMITTERS    hang         a shutdown leaves the submitters parked

#include "lib/faults.pml"
#include "lib/lock.pml"

#define bit(index) (1 << (index))

bool lock_, has_blocked_submitter_, is_shutdown, is_idle;
byte capacity_, queued;
byte epoch_, waiters;  // the EventCount; `waiters` has a bit for each submitter, any of which may be the first

inline announce_room() {
  if
  :: has_blocked_submitter_ ->
    epoch_++;
    atomic {
#ifndef WITHOUT_STAYING_BLOCKED
      has_blocked_submitter_ = (waiters != 0);
#else
      has_blocked_submitter_ = false;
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
    :: skip;  // the job is cancelled already
#ifndef WITHOUT_ROOM_IF_CANCELLED
      announce_room()
#endif
    fi
  :: else -> atomic { has_blocked_submitter_ = true; room_epoch = epoch_ }
  fi;
  unlock(lock_)
}

// A waiter that times out and finds itself claimed counts as woken.
inline await_room() {
  atomic {
#ifndef WITHOUT_EPOCH_CHECK
    waiters = waiters | (epoch_ == room_epoch -> self : 0);
#else
    waiters = waiters | self;
#endif
    room_epoch = 0
  }
  if
  :: skip; !(waiters & self)
  :: atomic { is_done = (waiters & self) != 0; waiters = waiters & ~self }
  fi
}

proctype submitter(byte self) {
  byte room_epoch;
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
#ifndef WITHOUT_WAKE_SUBMITTERS
  lock(lock_);
  if :: has_blocked_submitter_ -> has_blocked_submitter_ = false; epoch_++; waiters = 0 :: else fi;
  unlock(lock_)
#endif
}
