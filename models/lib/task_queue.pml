// An executor's queue. Mirrors src/pool/queue/task_queue.cpp and submit_buffer.hpp. Jobs are alike, so they are only
// counted. The submit buffer opens at a backlog of one and holds two, and each d_step holds the buffer's lock. The
// caller holds the executor's lock, except for try_buffer().

#define kBacklog 1
#define kCapacity 2
#define queued() (size_ + buffered)

byte size_, buffered;
bool is_open_;

inline drain_buffer() { size_ = queued(); buffered = 0 }
inline close_buffer() { d_step { drain_buffer(); is_open_ = false } }
inline open_buffer() { d_step { is_open_ = is_open_ || size_ >= kBacklog } }
inline push() { d_step { close_buffer(); size_++ } }

inline pop(found) {
  d_step {
    if
    :: size_ == 0 ->
#ifndef WITHOUT_CLOSING_IF_EMPTY
      is_open_ = is_open_ && buffered > 0;
#endif
      drain_buffer()
    :: else
    fi;
    found = (size_ > 0);
    size_ = size_ - found
  }
}

inline try_buffer(added) {
  if
#ifndef WITHOUT_OPEN_CHECK
  :: is_open_ -> d_step { added = is_open_ && buffered < kCapacity; buffered = buffered + added }
#else
  :: is_open_ -> d_step { added = buffered < kCapacity; buffered = buffered + added }
#endif
  :: else
  fi
}
