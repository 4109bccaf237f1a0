// The word of a future's node. Mirrors include/bobbin/future/detail/node.hpp and src/future/node.cpp. A loop around a
// compare-and-swap that has no other effect is one step. The model defines NODES. One node has a waiter.

#define kClaimed 1
#define kCancelled 2
#define kReadable 4
#define kPublished 8
#define kAttached 16
#define kAwaited 32
#define kProducerDone 64
#define kDetached 128
#define kOwnFlag 256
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

// The consumer is to go on by itself if `before` has kReadable.
inline attach(node) {
#ifndef WITHOUT_COMPARE_IN_ATTACH
  atomic { load(node); word_[node] = (before & kReadable -> before : before | kAttached) }
#else
  load(node);
  if :: !(before & kReadable) -> word_[node] = word_[node] | kAttached :: else fi
#endif
}

// Leaves `before` below 2 * kReference if it was the last.
inline drop_reference(node) {
  load(node);
  if :: before >= 2 * kReference -> atomic { load(node); word_[node] = before - kReference } :: else fi
}

// It uses only the address, so the node may be gone.
inline wake_if_awaited() { if :: before & kAwaited -> is_in_wait_queue = false :: else fi }

inline publish(node) { set_flags(node, kReadable | kPublished); wake_if_awaited() }

inline finish_as_cancelled(node) {
  set_flags(node, kProducerDone);
#ifndef WITHOUT_WAKE_WHEN_DONE
  wake_if_awaited()
#endif
}

// The wait queue's lock makes one step of setting kAwaited and queueing.
inline await_flag(node, flag) {
  do
  :: load(node);
    if :: before & flag -> break :: else fi;
#ifndef WITHOUT_LOOK_AS_IT_QUEUES
    atomic { set_flags(node, kAwaited); is_in_wait_queue = !(before & flag) }
#else
    atomic { set_flags(node, kAwaited); is_in_wait_queue = true }
#endif
    !is_in_wait_queue
  od
}
