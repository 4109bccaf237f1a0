// The word of a future's node. Mirrors include/bobbin/future/detail/node.hpp and src/future/node.cpp. A loop around a
// compare-and-swap that has no other effect is one step. The model defines NODES, and the local `before`, in which each
// operation leaves the word that it found. At most one thread waits at a time.

#define kClaimed 1
#define kCancelled 2  // kCancelWon, with the state that goes with it
#define kReadable 4
#define kPublished 8
#define kAttached 16
#define kAwaited 32
#define kProducerDone 64
#define kDetached 128
#define kOwnFlag 256
#define kJobIsEnding 512
#define kReference 1024

short word_[NODES];
bool is_freed[NODES];
bool is_in_wait_queue;

inline load(node) { atomic { check(use_after_free, !is_freed[node]); before = word_[node] } }
inline set_flags(node, flags) { atomic { load(node); word_[node] = before | (flags) } }
inline retain(node) { atomic { check(use_after_free, !is_freed[node]); word_[node] = word_[node] + kReference } }
inline delete(node) { atomic { check(use_after_free, !is_freed[node]); is_freed[node] = true; word_[node] = 0 } }

inline add_unless_claimed(node, change) {
  atomic { load(node); word_[node] = (before & kClaimed -> before : before + (change)) }
}

// If `before` has kReadable, nothing was attached, and the caller has to run the consumer itself.
inline attach(node) {
#ifndef WITHOUT_COMPARE_IN_ATTACH
  atomic { load(node); word_[node] = (before & kReadable -> before : before | kAttached) }
#else
  load(node);
  if :: !(before & kReadable) -> word_[node] = word_[node] | kAttached :: else fi
#endif
}

// Leaves `before` below 2 * kReference if that reference was the last.
inline drop_reference(node) {
  load(node);
  if :: before >= 2 * kReference -> atomic { load(node); word_[node] = before - kReference } :: else fi
}

// Waking uses only the node's address, so the node may have been freed.
inline wake_if_awaited() { if :: before & kAwaited -> is_in_wait_queue = false :: else fi }

inline publish(node) { set_flags(node, kReadable | kPublished); wake_if_awaited() }

inline finish_as_cancelled(node) {
  set_flags(node, kProducerDone);
#ifndef WITHOUT_WAKE_WHEN_DONE
  wake_if_awaited()
#endif
}

// Setting kAwaited and joining the wait queue are one step, since both happen under that queue's lock.
inline await_flag(node, flag) {
  do
  :: load(node);
    if :: before & flag -> break :: else fi;
#ifndef WITHOUT_CHECK_AS_IT_QUEUES
    atomic { set_flags(node, kAwaited); is_in_wait_queue = !(before & flag) }
#else
    atomic { set_flags(node, kAwaited); is_in_wait_queue = true }
#endif
    !is_in_wait_queue
  od
}
