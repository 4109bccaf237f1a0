// How the workers of every pool go idle. Mirrors src/park/idle_list.hpp and wait_or_withdraw() in src/park/parker.hpp,
// for up to three workers. The model defines try_leave(), and the local `has_left` in which that gives its answer.

#define bit(index) (1 << (index))
#define is_woken(which) ((woken_ & bit(which)) != 0)

byte idle_, woken_;  // a bit for each worker

// These three are for the holder of the pool's lock.
inline add_idle(which) { woken_ = woken_ & ~bit(which); idle_ = idle_ | bit(which) }

// The list must not be empty. Its order is not modelled, so any worker may be the first.
inline claim(which) {
  if :: idle_ & bit(0) -> which = 0 :: idle_ & bit(1) -> which = 1 :: idle_ & bit(2) -> which = 2 fi;
  idle_ = idle_ & ~bit(which)
}

inline try_remove(which, is_removed) {
#ifndef WITHOUT_CLAIM_CHECK
  is_removed = (idle_ & bit(which)) != 0;
#else
  is_removed = true;
#endif
  idle_ = idle_ & ~bit(which)
}

inline wake(which) { atomic { check(stale_signal, !(idle_ & bit(which))); woken_ = woken_ | bit(which) } }

// The two ways in which IdleWorker::sleep() goes on: by a wake-up, or at its deadline.
inline await_wake(which) { atomic { is_woken(which) -> woken_ = woken_ & ~bit(which) } }

inline time_out(which) {
  try_leave();
#ifndef WITHOUT_AWAITING_WAKE
  if :: atomic { !has_left && is_woken(which) -> woken_ = woken_ & ~bit(which) } :: has_left fi
#endif
}
