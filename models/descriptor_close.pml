// Closing a descriptor while others use it. Mirrors Descriptor::use() and close() in src/reactor/descriptor.*, and
// DescriptorEntry::begin_use(), end_use() and end_generation().
//
// Two threads each make a call and two each close, all with whichever generation they found. So one closer may still
// wait when the other ends the next generation. Asserts that no call meets a number that has been closed, that each
// generation is closed once, and that no closer waits for ever.
//
// WITHOUT_CLEARING_BY_USER   hang            a closer clears the flag as it leaves, though the other needs it
// WITHOUT_WAKING_ALL         hang            the last user wakes one closer
// WITHOUT_CLEAR_BEFORE_WAKE  hang            the last user wakes the closers, and then clears the flag
// WITHOUT_COUNTING_FIRST     use_after_free  begin_use() reads the generation, and then counts
// WITHOUT_ONE_CLOSER         done_twice      end_generation() does not compare the generation

#include "lib/faults.pml"

#define CLOSERS 2
#define USERS 2
#define kCloserWaits 128

byte generation_, uses_;
bool is_closed[CLOSERS + 1];  // by generation
bool in_futex[CLOSERS];

active [CLOSERS] proctype closer() {
  byte generation, seen;
  generation = generation_;
  if
#ifndef WITHOUT_ONE_CLOSER
  :: generation_ != generation
  :: atomic { generation_ == generation -> generation_++ }
#else
  :: generation_ = generation + 1;
#endif
    do
    :: uses_ & ~kCloserWaits ->
      atomic { uses_ = uses_ | kCloserWaits; seen = uses_ }
      atomic { in_futex[_pid] = (seen != kCloserWaits && uses_ == seen); seen = 0 }
      !in_futex[_pid]
    :: else -> break
    od;
#ifdef WITHOUT_CLEARING_BY_USER
    uses_ = uses_ & ~kCloserWaits;
#endif
    atomic { check(done_twice, !is_closed[generation]); is_closed[generation] = true }
  fi
}

inline futex_wake() {
#ifndef WITHOUT_WAKING_ALL
  atomic { in_futex[0] = false; in_futex[1] = false }
#else
  atomic { in_futex[(in_futex[0] -> 0 : 1)] = false }
#endif
}

inline clear_flag() {
#ifndef WITHOUT_CLEARING_BY_USER
  uses_ = uses_ & ~kCloserWaits
#else
  skip
#endif
}

active [USERS] proctype user() {
  byte generation;
  bool is_open, is_last;
  generation = generation_;
#ifndef WITHOUT_COUNTING_FIRST
  uses_++;
  is_open = (generation_ == generation);
#else
  is_open = (generation_ == generation);
  uses_++;
#endif
  atomic { check(use_after_free, !(is_open && is_closed[generation])); is_open = false; generation = 0 }
  atomic { is_last = (uses_ == (kCloserWaits | 1)); uses_-- }
  if
#ifndef WITHOUT_CLEAR_BEFORE_WAKE
  :: is_last -> clear_flag(); futex_wake()
#else
  :: is_last -> futex_wake(); clear_flag()
#endif
  :: else
  fi
}
