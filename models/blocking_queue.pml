// BlockingQueue's claim and withdraw. Mirrors src/sync/queue_core.cpp, queue_waiter.hpp and take_any.cpp. A parker is
// only its signal here. An offer that is ready is one whose reservation ends at once.
//
// One thread calls take_any() twice, on a queue of capacity 1 and one of capacity 0. Each queue has a putter, any wait
// may time out, and the queues are closed at any time. Asserts that an item is taken or left in its queue exactly once
// if and only if its put succeeded, that nobody sleeps who could go on, and that no waiter is touched once it is freed.
//
// WITHOUT_FIRST_CLAIM       use_after_free  every queue may claim a waiter that has several links
// WITHOUT_AWAIT_SIGNAL      use_after_free  a waiter that withdraws does not check claimed_by
// WITHOUT_UNLINKING_OTHERS  use_after_free  a waiter that was served stays linked to its other queues
// WITHOUT_CHECK_ON_LINK     left_undone     try_link_taker() does not check for items
// WITHOUT_SERVING_PUTTER    left_undone     take() frees a slot and leaves the putter parked
// WITHOUT_RESERVED_CHECK    too_early       close() wakes the takers while an item is being moved in

#include "lib/faults.pml"
#include "lib/lock.pml"

// Waiters 0 and 1 are the putters of those queues. So a list of waiters has one link at most.
#define TAKER 2
#define capacity(q) (1 - (q))
#define has_room(q) ((items_[q] != 0) + reserved_[q] < capacity(q))
#ifndef WITHOUT_RESERVED_CHECK
#define is_finished(q) (closed_[q] && !reserved_[q])
#else
#define is_finished(q) closed_[q]
#endif

mtype = { kTryAgain, kServed, kClosed };

bool lock_[2], closed_[2], reserved_[2], takers_[2], putters_[2];
byte items_[2];

typedef Waiter { bool is_alive, is_parked, is_signalled, claimed_, claimed_by; byte open_queues_, item; mtype outcome }
Waiter waiter[3];

byte was_put, was_taken;  // a bit for each item
bool saw_closed;

inline make_waiter(w) { waiter[w].is_alive = true; waiter[w].outcome = kTryAgain }

inline free_waiter(w) {
  d_step {
    check(stale_signal, !waiter[w].is_signalled);
    waiter[w].is_alive = false; waiter[w].claimed_ = false; waiter[w].claimed_by = false;
    waiter[w].open_queues_ = 0; waiter[w].item = 0; waiter[w].outcome = 0
  }
}

inline signal(w, how) {
  d_step {
    check(use_after_free, waiter[w].is_alive);
    check(done_twice, !waiter[w].is_signalled);
    waiter[w].outcome = how; waiter[w].is_signalled = true
  }
}

inline block_until_signal(w) {
  atomic { waiter[w].is_signalled -> waiter[w].is_signalled = false; waiter[w].is_parked = false }
}

inline park(w) { if :: waiter[w].is_parked = true; block_until_signal(w) :: must_withdraw = true fi }
inline unlink_from(link, q) { atomic { !lock_[q] -> link = false } }

// The second half of wait_or_withdraw(), once the waiter has unlinked itself from every queue.
inline take_signal_if_claimed(w) {
#ifndef WITHOUT_AWAIT_SIGNAL
  if :: waiter[w].claimed_by -> block_until_signal(w) :: else fi;
#endif
  must_withdraw = false
}

// claim_first(takers_).
inline claim_taker(q) {
  d_step {
    check(use_after_free, !takers_[q] || waiter[TAKER].is_alive);
#ifndef WITHOUT_FIRST_CLAIM
    claimed = takers_[q] && !waiter[TAKER].claimed_;
#else
    claimed = takers_[q];
#endif
    waiter[TAKER].claimed_ = waiter[TAKER].claimed_ || claimed;
    waiter[TAKER].claimed_by = waiter[TAKER].claimed_by || claimed;
    takers_[q] = false
  }
}

inline claim_putter(q) { d_step { putters_[q] = false; waiter[q].claimed_by = true } }

// Returns in `closed_last` whether this was the taker's last open queue.
inline note_queue_closed() { d_step { waiter[TAKER].open_queues_--; closed_last = (waiter[TAKER].open_queues_ == 0) } }

inline close_takers_if_finished(q) {
  if
  :: is_finished(q) && takers_[q] ->
    atomic {
      takers_[q] = false; note_queue_closed();
      waiter[TAKER].claimed_by = waiter[TAKER].claimed_by || closed_last
    }
  :: else
  fi
}

inline serve_taker(offer) { atomic { waiter[TAKER].item = offer; signal(TAKER, kServed); claimed = false } }
inline signal_closed_taker() { if :: closed_last -> closed_last = false; signal(TAKER, kClosed) :: else fi }

inline end_reservation(q, offer) {
  atomic { lock(lock_[q]); reserved_[q] = false; claim_taker(q); items_[q] = (claimed -> 0 : offer) }
  close_takers_if_finished(q);
  unlock(lock_[q]);
  if :: claimed -> serve_taker(offer) :: else fi;
  signal_closed_taker()
}

proctype putter(byte q; byte offer; byte last) {
  bool claimed, closed_last, must_withdraw;
  do
  :: offer <= last ->
    atomic { lock(lock_[q]); if :: closed_[q] -> unlock(lock_[q]); break :: else -> claim_taker(q) fi }
    if
    :: claimed -> unlock(lock_[q]); serve_taker(offer); was_put = was_put | offer
    :: atomic { !claimed && has_room(q) -> reserved_[q] = true; unlock(lock_[q]) }
      end_reservation(q, offer);
      was_put = was_put | offer
    :: else ->
      atomic { make_waiter(q); waiter[q].item = offer; putters_[q] = true; unlock(lock_[q]) }
      park(q);
      if :: must_withdraw -> unlink_from(putters_[q], q); take_signal_if_claimed(q) :: else fi;
      atomic { was_put = was_put | (waiter[q].outcome == kServed -> offer : 0); free_waiter(q) }
    fi;
    offer = offer << 1
  :: else -> break
  od
}

// take(), when it may not wait.
inline try_take(q) {
  atomic { lock(lock_[q]); taken = items_[q]; items_[q] = 0 }
  if
#ifndef WITHOUT_SERVING_PUTTER
  :: atomic { taken && putters_[q] -> claim_putter(q); reserved_[q] = true; unlock(lock_[q]) }
    end_reservation(q, waiter[q].item);
    signal(q, kServed)
#endif
  :: atomic { !taken && putters_[q] -> claim_putter(q); unlock(lock_[q]) }
    atomic { taken = waiter[q].item; signal(q, kServed) }
  :: else -> unlock(lock_[q])
  fi
}

inline try_link_taker(q) {
  atomic {
    !lock_[q];
    if
#ifndef WITHOUT_CHECK_ON_LINK
    :: items_[q] || putters_[q] -> must_withdraw = true
#endif
    :: else ->
      if
      :: is_finished(q) ->
        note_queue_closed();
        if :: closed_last -> waiter[TAKER].outcome = kClosed; must_withdraw = true; closed_last = false :: else fi
      :: else -> takers_[q] = true
      fi
    fi
  }
}

// Each iteration of the loop is one of take_any()'s.
proctype taker() {
  byte taken, calls = 2;
  bool first, claimed, closed_last, must_withdraw;
  do
  :: calls > 0 && !saw_closed ->
    if :: first = 0 :: first = 1 fi;
    try_take(first);
    if :: !taken -> try_take(1 - first) :: else fi;
    first = 0;
    if
    :: !taken ->
      atomic { make_waiter(TAKER); waiter[TAKER].open_queues_ = 2 }
      try_link_taker(0);
      if :: !must_withdraw -> try_link_taker(1) :: else fi;
      if :: !must_withdraw -> park(TAKER); calls-- :: else fi;
      if
#ifdef WITHOUT_UNLINKING_OTHERS
      :: !must_withdraw
#endif
      :: else -> unlink_from(takers_[0], 0); unlink_from(takers_[1], 1)
      fi;
      if :: must_withdraw -> take_signal_if_claimed(TAKER) :: else fi;
      atomic { taken = waiter[TAKER].item; saw_closed = (waiter[TAKER].outcome == kClosed); free_waiter(TAKER) }
    :: else -> calls--
    fi;
    atomic { check(done_twice, !(was_taken & taken)); was_taken = was_taken | taken; taken = 0 }
  :: else -> break
  od
}

inline close(q) {
  atomic { lock(lock_[q]); closed_[q] = true; claimed = putters_[q]; if :: claimed -> claim_putter(q) :: else fi }
  close_takers_if_finished(q);
  unlock(lock_[q]);
  if :: claimed -> claimed = false; signal(q, kClosed) :: else fi;
  signal_closed_taker()
}

// `timeout` holds once no other process can move.
init {
  bool claimed, closed_last;
  atomic { run putter(0, 1, 2); run putter(1, 4, 4); run taker() }
  if
  :: skip;
    timeout;
    check(left_undone, !(waiter[TAKER].is_parked && (items_[0] || waiter[0].is_parked || waiter[1].is_parked)));
    check(left_undone, !(waiter[0].is_parked && has_room(0)))
  :: skip
  fi;
  close(0);
  close(1);
  timeout;
  check(left_undone, was_put == (was_taken | items_[0]));
  check(done_twice, !(was_taken & items_[0]));
  check(too_early, !(saw_closed && items_[0]))
}
