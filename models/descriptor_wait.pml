// Waiting for a descriptor to become readable. Mirrors Descriptor::await_readiness(), Watchlist::wait() and alert(),
// and DescriptorEntry::add(), note_waiter(), dispatch() and end_generation(), all in src/reactor, as TcpStream::read()
// uses them.
//
// A peer sends up to three times, and then the descriptor may be closed. The reader waits in either of two pollers.
// The descriptor may move at any wait elsewhere, and be dropped at any event that finds nobody. Asserts that the reader
// is never left waiting for what has come, nor for a descriptor that is closed.
//
// WITHOUT_COUNT_BEFORE_CALL   left_undone  the reader reads the readiness count after the call that would have blocked
// WITHOUT_COUNT_AFTER_ADD     left_undone  await_readiness() compares the count only before it adds its watch
// WITHOUT_COMPARE_IN_WAIT     left_undone  Watchlist::wait() stores kWaiting over an alert
// WITHOUT_REPORT_ON_MOVE      left_undone  the new home reports only what comes later
// WITHOUT_FORGETTING_HOME     left_undone  a descriptor that is dropped still names its home
// WITHOUT_SPARING_WAITERS     left_undone  an event that nobody wants drops it, though a thread waits for another
// WITHOUT_GENERATION_IN_ADD   left_undone  add() accepts a watch after end_generation()
// WITHOUT_ALERT_ON_CLOSE      left_undone  end_generation() leaves the waiters alone

#include "lib/faults.pml"
#include "lib/lock.pml"

#define POLLERS 2
#define SENDS 3
#define kNone POLLERS

mtype = { kQuiet, kWaiting, kAlerted };

// The kernel. An epoll instance lists a descriptor when something happens, and reports what holds when it is asked.
bool has_data, is_registered[POLLERS], is_listed[POLLERS];

bool lock_, is_closed, has_watch;
bool count_has_changed;  // since the reader read the readiness count
byte home_ = kNone;
mtype state_ = kQuiet;
bool is_signalled;

inline watch(poller) { atomic { is_registered[poller] = true; is_listed[poller] = true } }
inline unwatch(poller) { atomic { is_registered[poller] = false; is_listed[poller] = false } }
inline alert() { atomic { is_signalled = is_signalled || state_ == kWaiting; state_ = kAlerted } }

inline move_home() {
#ifndef WITHOUT_REPORT_ON_MOVE
  watch(1 - home_);
#else
  is_registered[1 - home_] = true;
#endif
  atomic { unwatch(home_); home_ = 1 - home_ }
}

inline add() {
  lock(lock_);
  if
#ifndef WITHOUT_GENERATION_IN_ADD
  :: is_closed -> alert()
#endif
  :: else ->
    has_watch = true;
    if
    :: atomic { home_ == kNone -> select(home_ : 0 .. POLLERS - 1); watch(home_) }
    :: home_ != kNone
    :: home_ != kNone -> move_home()
    fi
  fi;
  unlock(lock_)
}

inline wait() {
  atomic {
#ifndef WITHOUT_COMPARE_IN_WAIT
    state_ = (state_ == kQuiet -> kWaiting : state_);
#else
    state_ = kWaiting;
#endif
    is_parking = (state_ == kWaiting)
  }
end:
  atomic { !is_parking || is_signalled -> is_signalled = false; is_parking = false }
}

inline await_readiness() {
#ifndef WITHOUT_COUNT_AFTER_ADD
  add();
  if :: !count_has_changed -> wait() :: else fi;
#else
  if :: !count_has_changed -> add(); wait() :: else fi;
#endif
  atomic { !lock_ -> has_watch = false; state_ = kQuiet }
}

// A read that empties the socket may be short, which lets the next wait without trying first.
active proctype reader() {
  bool must_wait, is_parking;
  do
  :: count_has_changed = false;
    if
    :: is_closed -> break
    :: atomic { !is_closed && has_data -> has_data = false; if :: must_wait = true :: skip fi }
    :: atomic { !is_closed && !has_data -> must_wait = true }
#ifdef WITHOUT_COUNT_BEFORE_CALL
      count_has_changed = false
#endif
    fi;
    if :: must_wait -> must_wait = false; await_readiness() :: else fi
  od
}

#ifndef WITHOUT_SPARING_WAITERS
#define is_unwanted() (!has_watch)
#else
#define is_unwanted() (!has_watch || !is_readable)
#endif

// A socket is also writable, so an event comes even if the data has gone.
active [POLLERS] proctype poller() {
  bool is_readable;
  byte me = _pid - 1;
end:
  do
  :: atomic { is_listed[me] -> is_listed[me] = false; is_readable = has_data }
    lock(lock_);
    if
    :: is_closed
    :: else ->
      if :: is_readable -> count_has_changed = true; if :: has_watch -> alert() :: else fi :: else fi;
      if
      :: atomic {
          is_unwanted() && home_ != kNone ->
          unwatch(home_);
#ifndef WITHOUT_FORGETTING_HOME
          home_ = kNone
#endif
        }
      :: skip
      fi
    fi;
    atomic { unlock(lock_); is_readable = false }
  od
}

inline end_generation() {
  atomic { lock(lock_); is_closed = true; home_ = kNone }
#ifndef WITHOUT_ALERT_ON_CLOSE
  if :: has_watch -> alert() :: else fi;
#endif
  unlock(lock_)
}

// `timeout` holds once no other process can move.
init {
  byte sends;
  do
  :: atomic {
      sends < SENDS ->
      sends++;
      has_data = true;
      is_listed[0] = is_registered[0];
      is_listed[1] = is_registered[1]
    }
  :: end_generation(); break
  :: break
  od;
  sends = 0;
  timeout;
  check(left_undone, state_ != kWaiting || !has_data && !is_closed)
}
