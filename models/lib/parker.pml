// One Parker. Mirrors src/park/parker.cpp, the first waiter of src/park/completion.cpp, and the waiter's side of
// src/task/stop_state.cpp and src/timer/timer.cpp.
//
// run_thread() waits for a Completion, and once more if no signal ended that wait. Any mix of a setter, a stop request
// and a deadline may come. The model defines suspend(), resume() and futex_wake(), and sets `parker_freed`.

#include "lock.pml"

#define kSignalled 1
#define kInterrupted 2
#define kWakeups (kSignalled | kInterrupted)
#define kParked 4
#define kBlocked 8
#define kHeld 16
#define has_pending_wakeup() (state_ & kWakeups)

mtype = { kNever, kReal, kManual, kWaiting, kWasSignalled, kTimedOut, kStopped, kEmpty, kParker, kSet };

bool has_setter, has_stopper;
byte state_;
bool has_expired, parker_freed;
bool stop_lock, stopped_, listens;  // the StopState
bool timer_lock, in_wheel, queue_;  // the alarm, in a TimerQueue
mtype completion = kEmpty;

inline wake(wakeups) {
  atomic { check(use_after_free, !parker_freed); before = state_; state_ = state_ | wakeups }
  if
#ifdef WITHOUT_ONE_RESUME
  :: (before & (kParked | kHeld)) == kParked -> resume()
#else
  :: before == kParked -> resume()
#endif
  :: before == kBlocked -> futex_wake()
  :: else
  fi;
  before = 0
}

inline try_mark(how) {
#ifndef WITHOUT_COMPARE_IN_MARK
  atomic { marked = (state_ == 0); state_ = (marked -> how : state_) }
#else
  atomic { marked = true; state_ = how }
#endif
}

inline expire() {
#ifndef WITHOUT_HAS_EXPIRED
  atomic { check(use_after_free, !parker_freed); has_expired = true }
#endif
  wake(kInterrupted)
}

inline arm() { atomic { !timer_lock -> check(done_twice, !queue_); in_wheel = true; queue_ = true } }

inline disarm() {
#ifndef WITHOUT_DISARM
  if
  :: queue_ -> atomic { !timer_lock -> in_wheel = false; queue_ = false }
  :: else
  fi
#else
  skip
#endif
}

// The thread is running, so its own interrupt has nobody to wake.
inline listen_to() { atomic { !stop_lock -> listens = true; state_ = state_ | (stopped_ -> kInterrupted : 0) } }

inline park() {
  result = kWaiting;
  if :: ends_on_stop && !listens -> listen_to() :: else fi;
#ifndef WITHOUT_STOP_CHECK_ON_ENTRY
  if :: ends_on_stop && stopped_ -> result = kStopped :: else fi;
#endif
  if
  :: result == kWaiting && deadline != kNever -> has_expired = false; result = kTimedOut  // it has passed already
  :: result == kWaiting ->
    has_expired = false;
    if :: deadline == kManual -> arm() :: else fi;
    do
    :: time_left = true;
      suspend();
      atomic { result = (state_ & kSignalled -> kWasSignalled : kWaiting); state_ = 0 }
      if :: result == kWaiting && ends_on_stop && stopped_ -> result = kStopped :: else fi;
      if :: result == kWaiting && (!time_left || has_expired) -> result = kTimedOut :: else fi;
      if :: result != kWaiting -> break :: else fi
    od;
    disarm()
  :: else
  fi
}

// Completion::wait(). The second iteration is the second block() of wait_or_withdraw().
inline wait() {
  ends_on_stop = true;
  atomic { if :: completion == kSet -> result = kWasSignalled :: else -> result = kWaiting; completion = kParker fi }
  do
  :: result == kWaiting ->
    park();
    atomic {
      if
      :: result != kWasSignalled && completion == kParker -> completion = kEmpty
#ifndef WITHOUT_AWAIT_SIGNAL
      :: result != kWasSignalled && completion == kSet -> result = kWaiting; ends_on_stop = false; deadline = kNever
#endif
      :: else
      fi
    }
  :: else -> break
  od;
  check(wrong_result, result != kWasSignalled || completion == kSet);
  check(wrong_result, result != kTimedOut || deadline != kNever)
}

inline run_thread() {
  mtype deadline, result;
  bool ends_on_stop, time_left, is_second;
  atomic {
    if :: has_setter = true :: skip fi;
    if :: has_stopper = true :: skip fi;
    if :: deadline = kReal :: deadline = kManual :: has_setter || has_stopper -> deadline = kNever fi
  }
  do
  :: wait();
    if
    :: !is_second && result != kWasSignalled && (has_setter || has_stopper) -> is_second = true; deadline = kNever
    :: else -> break
    fi
  od;
#ifndef WITHOUT_STOP_LISTENING
  atomic { !stop_lock -> listens = false }
#endif
  atomic {
    check(stale_signal, !(state_ & kSignalled));
    deadline = 0; result = 0; ends_on_stop = false; time_left = false; is_second = false
  }
}
