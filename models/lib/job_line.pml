// Mirrors src/pool/queue/task_queue.cpp and job_intake.hpp. Jobs are alike, so they are only counted. The intake opens at a
// backlog of one and holds two. Each d_step holds its lock. All but try_take_in() are for the executor's lock holder.

#define kBacklog 1
#define kBatch 2
#define queued() (size_ + intake_size)

byte size_, intake_size;
bool is_open_;

inline pour() { size_ = queued(); intake_size = 0 }
inline close_intake() { d_step { pour(); is_open_ = false } }
inline open_intake() { d_step { is_open_ = is_open_ || size_ >= kBacklog } }
inline push() { d_step { close_intake(); size_++ } }

inline pop(found) {
  d_step {
    if
    :: size_ == 0 ->
#ifndef WITHOUT_CLOSING_IF_EMPTY
      is_open_ = is_open_ && intake_size > 0;
#endif
      pour()
    :: else
    fi;
    found = (size_ > 0);
    size_ = size_ - found
  }
}

inline try_take_in(added) {
  if
#ifndef WITHOUT_OPEN_CHECK
  :: is_open_ -> d_step { added = is_open_ && intake_size < kBatch; intake_size = intake_size + added }
#else
  :: is_open_ -> d_step { added = intake_size < kBatch; intake_size = intake_size + added }
#endif
  :: else
  fi
}
