// Which workers of a stealing pool are awake. Mirrors src/pool/stealing/worker_slots.cpp, over lib/idle_list.pml.
// Other threads change `counts_` without the lock, so a section under the lock takes one step for each access to it.
// The model defines SLOTS, as 2 or 3, and the locals `slot` (a worker's own), `other` and `has_left`.

#define NO_SLOT SLOTS
#define needs_worker() (running < parallelism_ && searching == 0 && running + blocked < SLOTS)
#define has_surplus() (running > parallelism_)

byte parallelism_;
byte running, searching, blocked;  // `counts_`
byte in_use;                       // a bit for each slot that is not free
bool slots_lock, is_closed_;

inline claim_idle() { claim(other); running++; searching++ }

// Leaves a slot in `other` if the caller has to start a thread for it, and otherwise NO_SLOT.
inline activate() {
  if
  :: atomic { !slots_lock && (is_closed_ || !needs_worker()) -> other = NO_SLOT }
  :: atomic { !slots_lock && !is_closed_ && needs_worker() -> slots_lock = true }
    if
    :: atomic { idle_ != 0 -> claim_idle(); slots_lock = false }
      atomic { wake(other); other = NO_SLOT }
    :: atomic {
        idle_ == 0;
        do :: in_use & bit(other) -> other++ :: else -> break od;
        in_use = in_use | bit(other); running++; searching++;
        slots_lock = false
      }
    fi
  fi
}

inline cancel_activation() {
  atomic { !slots_lock -> slots_lock = true; in_use = in_use & ~bit(other); running--; searching--; other = 0 }
  atomic {
#ifndef WITHOUT_WAKE_ON_CANCEL
    if :: idle_ != 0 -> claim_idle(); wake(other); other = 0 :: else fi;
#endif
    slots_lock = false
  }
}

inline block() { atomic { running--; blocked++ } }
inline unblock() { atomic { running++; blocked-- } }
inline go_idle() { atomic { !slots_lock -> add_idle(slot); running--; searching-- } }

inline try_leave() {
  atomic { !slots_lock -> try_remove(slot, has_left); in_use = in_use & ~(has_left -> bit(slot) : 0) }
}

// Sets `has_left` if the slot has been freed. Whether the keep-alive runs out is chosen first, so that a timeout cannot
// make up for a lost wake-up.
inline sleep() {
  if
  :: skip;
end_asleep:
    atomic { await_wake(slot); has_left = is_closed_ }
  :: time_out(slot); has_left = has_left || is_closed_
  fi
}

inline close_if(is_done) {
  d_step {
    !slots_lock;
    if
    :: !is_closed_ && running + blocked == 0 && is_done -> is_closed_ = true; woken_ = woken_ | idle_; idle_ = 0
    :: else
    fi
  }
}
