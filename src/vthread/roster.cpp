#include "vthread/roster.hpp"

#include <algorithm>

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostStolen = 64;

// For a count with one writer at a time.
template <class T>
void add_to(std::atomic<T>& count, int change) noexcept {
  count.store(count.load(std::memory_order_relaxed) + static_cast<T>(change), std::memory_order_release);
}

}  // namespace

Roster::Added Roster::enqueue(ThreadControl& thread) noexcept {
  thread.ticket = next_ticket();
  add_to(next_ticket_, 1);
  thread.fresh_in.store(this, std::memory_order_relaxed);
  const bool is_first = fresh_.empty();
  fresh_.push_back(thread);
  if (is_first) {
    fresh_count_.store(1);  // sequentially consistent, for a carrier's last look before it sleeps
    return Added::kFirst;
  }
  add_to(fresh_count_, 1);
  return Added::kBehindOthers;
}

void Roster::dequeue(ThreadControl& thread) noexcept {
  fresh_.remove(thread);
  thread.fresh_in.store(nullptr, std::memory_order_relaxed);
  add_to(fresh_count_, -1);
}

void Roster::admit(ThreadControl& thread) noexcept {
  dequeue(thread);
  thread.ticket = 0;
  residents_.push_back(thread);
  add_to(resident_count_, 1);
}

void Roster::dismiss(ThreadControl& thread) noexcept {
  if (next_in_tour_ == &thread) next_in_tour_ = ThreadList::next(thread);
  if (thread.is_unswept) mark_swept(thread);
  residents_.remove(thread);
  add_to(resident_count_, -1);
}

void Roster::mark_swept(ThreadControl& thread) noexcept {
  thread.is_unswept = false;
  unswept_.remove(thread);
  add_to(unswept_count_, -1);
}

inline Roster::Added Roster::enqueue_if_open(ThreadControl& thread, Origin origin) noexcept {
  if (state() != State::kOpen) return Added::kRefused;
  if (origin == Origin::kNew) add_to(started_, 1);
  thread.is_placed = origin == Origin::kHandedOn;
  return enqueue(thread);
}

Roster::Added Roster::add(ThreadControl& thread, Origin origin) noexcept {
  const LockGuard guard(lock_);
  return enqueue_if_open(thread, origin);
}

bool Roster::try_add(ThreadControl& thread, FunctionRef<void()> announce) noexcept {
  const LockGuard guard(lock_);
  const Added added = enqueue_if_open(thread, Origin::kNew);
  if (added == Added::kFirst) announce();
  return added != Added::kRefused;
}

void Roster::adopt(ThreadList threads) noexcept {
  const LockGuard guard(lock_);
  while (ThreadControl* thread = threads.pop_front()) {
    thread->is_placed = true;
    enqueue(*thread);
  }
}

void Roster::requeue(ThreadControl& migrant, FunctionRef<void()> announce) noexcept {
  const LockGuard guard(lock_);
  dismiss(migrant);
  migrant.is_placed = state() == State::kOpen;  // a carrier that is draining hands it on
  if (enqueue(migrant) == Added::kFirst) announce();
}

ThreadControl* Roster::admit_oldest(Ticket limit) noexcept {
  const LockGuard guard(lock_);
  ThreadControl* thread = fresh_.front();
  if (thread == nullptr || thread->ticket >= limit) return nullptr;
  admit(*thread);
  return thread;
}

bool Roster::try_admit(ThreadControl& thread) noexcept {
  if (thread.fresh_in.load(std::memory_order_relaxed) != this) return false;
  const LockGuard guard(lock_);
  if (thread.fresh_in.load(std::memory_order_relaxed) != this) return false;
  if (const ThreadControl* sibling = ThreadList::next(thread)) sibling->prefetch();  // it is often joined next
  admit(thread);
  return true;
}

ThreadControl* Roster::take_to_hand_on() noexcept {
  const LockGuard guard(lock_);
  ThreadControl* thread = fresh_.front();
  if (thread == nullptr || thread->is_placed) return nullptr;
  dequeue(*thread);
  return thread;
}

ThreadList Roster::steal(Deadline time, Duration patience) noexcept {
  ThreadList stolen;
  const LockGuard guard(lock_);
  if (fresh_.empty()) return stolen;
  if (fresh_.front()->ticket >= seen_below_) {
    seen_below_ = next_ticket();
    seen_at_ = time;
  }
  if (time - seen_at_ < patience.nanoseconds() && !fresh_.front()->has_yielded) return stolen;
  for (std::size_t left = std::min((fresh_count_.load() + 1) / 2, kMostStolen); left > 0; --left) {
    ThreadControl& thread = *fresh_.front();
    dequeue(thread);
    stolen.push_back(thread);
  }
  return stolen;
}

void Roster::remove_resident(ThreadControl& thread) noexcept {
  const LockGuard guard(lock_);
  dismiss(thread);
  add_to(ended_, 1);
}

void Roster::mark_unswept(ThreadControl& thread) noexcept {
  const LockGuard guard(lock_);
  if (std::exchange(thread.is_unswept, true)) return;
  unswept_.push_back(thread);
  add_to(unswept_count_, 1);
}

bool Roster::sweep_next(FunctionRef<bool(ThreadControl&)> try_sweep) noexcept {
  const LockGuard guard(lock_);
  auto* thread = static_cast<ThreadControl*>(unswept_.front());
  if (thread == nullptr) return false;
  if (try_sweep(*thread)) {
    mark_swept(*thread);
  } else {
    unswept_.push_back(*unswept_.pop_front());
  }
  return true;
}

void Roster::with_lock(FunctionRef<void()> action) {
  const LockGuard guard(lock_);
  action();
}

void Roster::with_residents(FunctionRef<void(const ThreadList&)> visit) {
  const LockGuard guard(lock_);
  visit(residents_);
}

void Roster::with_fresh(FunctionRef<void(const ThreadList&)> visit) {
  const LockGuard guard(lock_);
  visit(fresh_);
}

void Roster::tour_residents(FunctionRef<bool(ThreadControl&)> visit, FunctionRef<void()> pause) {
  std::size_t left = 0;  // newcomers join at the back, and could keep the tour from ending
  {
    const LockGuard guard(lock_);
    next_in_tour_ = residents_.front();
    left = residents();
  }
  while (left > 0) {
    {
      const LockGuard guard(lock_);
      for (bool goes_on = true; goes_on && left > 0; --left) {
        if (next_in_tour_ == nullptr) continue;
        goes_on = visit(*std::exchange(next_in_tour_, ThreadList::next(*next_in_tour_)));
      }
    }
    pause();
  }
}

bool Roster::try_move(State from, State to) noexcept {
  const LockGuard guard(lock_);
  if (state() != from || (to == State::kClosed && load() != 0)) return false;
  state_.store(to);
  return true;
}

}  // namespace bobbin::detail
