// Mirrors src/vthread/inbox.hpp, and the doorbell of src/reactor/poller.cpp. Threads are numbered from 1 to THREADS.

#define kAsleep 1
#define kCalled 2
#define threads_in(word) ((word) >> 2)

byte word_;
short rings_due;  // rings_owed_ less rings_
byte next_ready[THREADS + 1];
bool doorbell, inbox_closed, carrier_freed;

inline ring() {
  atomic { check(use_after_free, !inbox_closed); doorbell = true }
  atomic { check(use_after_free, !carrier_freed); rings_due-- }
}

inline post(thread) {
  atomic { check(use_after_free, !carrier_freed); seen = word_ }
  do
  :: next_ready[thread] = threads_in(seen);
    atomic {
      if
#ifndef WITHOUT_COMPARE_IN_POST
      :: word_ != seen -> seen = word_
#endif
      :: else ->
#ifndef WITHOUT_KEEPING_CALLED
        word_ = (thread << 2) | (seen & kCalled);
#else
        word_ = thread << 2;
#endif
        break
      fi
    }
  od;
#ifndef WITHOUT_RING
  if :: seen == kAsleep -> ring() :: else fi;
#endif
  seen = 0
}

// nudge() and try_call(). Leaves kAsleep in `seen` if it woke the carrier.
inline wake_with(word) {
  atomic { check(use_after_free, !carrier_freed); seen = word_; word_ = (seen == kAsleep -> word : seen) }
  if :: seen == kAsleep -> ring() :: else -> seen = 0 fi
}

inline take() { atomic { seen = word_; word_ = 0 } }

// Goes on only if there is no mail.
inline try_fall_asleep() { atomic { word_ == 0 -> word_ = kAsleep } }

inline await_doorbell() { atomic { doorbell -> doorbell = false } }

inline wake_up() { atomic { take(); rings_due = rings_due + (seen != kAsleep) } }

inline close() {
#ifndef WITHOUT_AWAITING_RINGS
  rings_due == 0;
#endif
  inbox_closed = true
}
