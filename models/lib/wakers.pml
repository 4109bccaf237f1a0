// The threads that wake the parker of parker.pml. Mirrors Completion::set(), StopState::request_stop() and
// TimerQueue::expire(). A model includes it last, since they call its resume() and futex_wake().

active proctype setter() {
  byte before, seen;
end:
  atomic { has_setter -> seen = completion; completion = kSet }
  if :: seen == kParker -> wake(kSignalled) :: else fi
}

active proctype stopper() {
  byte before;
end:
  atomic { has_stopper && !stop_lock -> stop_lock = true }
  stopped_ = true;
  if :: listens -> wake(kInterrupted) :: else fi;
  unlock(stop_lock)
}

// A carrier, the watchdog, the helper thread, or whoever advances a ManualClock.
active proctype expirer() {
  byte before;
end:
  do
  :: atomic { in_wheel && !timer_lock -> timer_lock = true; in_wheel = false }
    expire();
    atomic { check(use_after_free, !parker_freed); queue_ = false }
    unlock(timer_lock)
  od
}
