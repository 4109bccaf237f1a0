// The work-stealing deque. Mirrors src/pool/stealing/fork_deque.hpp, with the owner's stores in a store buffer.
//
// The owner pushes and pops in any order, over a ring buffer of two that wraps, while two thieves steal. Asserts that
// each item is taken exactly once.
//
// WITHOUT_FENCE_IN_POP     done_twice   pop()'s store to bottom_ is not seq_cst
// WITHOUT_CLAIM_IN_POP     done_twice   pop() takes the last item without a compare-and-swap
// WITHOUT_UNDO_IN_POP      left_undone  pop() leaves bottom_ below top_
// WITHOUT_RELEASE_IN_PUSH  too_early    bottom_ may reach memory before the slot
// WITHOUT_FULL_CHECK       done_twice   push() does not check top_
// WITHOUT_EARLY_READ       done_twice   steal() reads the slot after its claim

#define CAPACITY 2
#define ITEMS 4
#define WORDS (CAPACITY + 1)
#define bottom_ CAPACITY
#define slot(index) ((index) % CAPACITY)
#include "lib/faults.pml"
#include "lib/store_buffer.pml"

byte top_ = 1;  // so that no index is negative
byte pushed, thieves = 2;
bool is_taken[ITEMS + 1];

inline take(item) { atomic { check(too_early, item != 0); check(done_twice, !is_taken[item]); is_taken[item] = true } }

inline claim() { atomic { won = (top_ == top); top_ = top_ + won } }

inline push() {
  bottom = own_view[bottom_];
  if
#ifndef WITHOUT_FULL_CHECK
  :: bottom - top_ == CAPACITY
#endif
  :: else ->
    pushed++;
#ifndef WITHOUT_RELEASE_IN_PUSH
    store(slot(bottom), pushed);
    store(bottom_, bottom + 1)
#else
    store(bottom_, bottom + 1);
    store(slot(bottom), pushed)
#endif
  fi
}

inline pop() {
  newest = own_view[bottom_] - 1;
  store(bottom_, newest);
#ifndef WITHOUT_FENCE_IN_POP
  fence();
#endif
  top = top_;
  if
  :: top < newest -> won = true
  :: else ->
    if
#ifndef WITHOUT_CLAIM_IN_POP
    :: top == newest -> fence(); claim()
#else
    :: top == newest -> won = true; top_ = top + 1
#endif
    :: else -> won = false
    fi;
#ifndef WITHOUT_UNDO_IN_POP
    store(bottom_, newest + 1)
#endif
  fi;
  if :: won -> take(own_view[slot(newest)]) :: else fi
}

proctype thief(byte steals) {
  byte top, item;
  bool won;
  do
  :: steals > 0 ->
    top = top_;
    if
    :: top >= memory[bottom_] -> steals--
    :: else ->
#ifndef WITHOUT_EARLY_READ
      item = memory[slot(top)];
      claim();
#else
      claim();
      item = memory[slot(top)];
#endif
      if :: won -> take(item); steals-- :: else fi
    fi;
    atomic { top = 0; item = 0; won = false }
  :: else -> break
  od;
  thieves--
}

init {
  byte bottom, newest, top;
  bool won;
  atomic { memory[bottom_] = 1; own_view[bottom_] = 1; run thief(1); run thief(2) }
  do
  :: if
    :: pushed < ITEMS -> push()
    :: own_view[bottom_] > 0 -> pop()  // so that no weakening fails only because a byte wraps
    :: pushed == ITEMS && thieves == 0 && own_view[bottom_] <= top_ -> break
    fi;
    atomic { bottom = 0; newest = 0; top = 0; won = false }
  od;
  for (top : 1 .. ITEMS) { check(left_undone, is_taken[top]) }
}
