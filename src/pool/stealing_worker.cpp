#include "pool/stealing_worker.hpp"

#include <chrono>

#include "base/caught_failure.hpp"

namespace bobbin::detail {
namespace {

// A fork's push is not fenced from its look at the crew, which would double its cost. So a worker that sits down in
// that instant may be missed, and looks once more after this long. The forker's join does not depend on it.
constexpr Duration kSecondLook = std::chrono::milliseconds(1);

constexpr Duration kPauseAfterFailedStart = std::chrono::milliseconds(10);

}  // namespace

bool StealingWorker::serve(StealingCore::Hand& hand) noexcept {
  current_worker = this;
  blocking_observer = this;
  bool is_done = false;
  while (!is_done && !is_thread_exiting()) {
    if (ForkNode* fork = nullptr; hand.job != nullptr || find_work(hand, fork)) {
      pool.crew_.end_search();
      pass_on_work();
      work(hand, fork);
      pool.crew_.begin_search();
    } else {
      is_done = !rest();
    }
  }
  current_worker = nullptr;
  blocking_observer = nullptr;
  return is_done;
}

// Gives `hand` a job, or sets `fork`.
bool StealingWorker::find_work(StealingCore::Hand& hand, ForkNode*& fork) noexcept {
  if (pool.crew_.has_surplus()) return false;
  const auto try_once = [&] {
    fork = pool.take_shared(hand);
    if (fork == nullptr && hand.job == nullptr) fork = steal();
    return fork != nullptr || hand.job != nullptr;
  };
  return try_once() || (!pool.crew_.has_enough_searchers() && search_spin_.until(try_once));
}

// It starts with the last victim, who is the likeliest to have more.
ForkNode* StealingWorker::steal() noexcept {
  ForkNode* fork = nullptr;
  const auto rob = [&](Crew::SeatNumber seat) {
    fork = pool.workers_[seat].load()->deque.steal();
    if (fork != nullptr) victim_ = seat;
    return fork != nullptr;
  };
  const IndexSet& forkers = pool.forkers_;
  return forkers.any_of(victim_, pool.crew_.seats_used(), rob) || forkers.any_of(0, victim_, rob) ? fork : nullptr;
}

void StealingWorker::work(StealingCore::Hand& hand, ForkNode* fork) noexcept {
  has_reported_ = false;
  if (fork != nullptr) {
    fork->thief.store(this, std::memory_order_release);
    fork->perform();
  }
  while (hand.job != nullptr && !is_thread_exiting()) {
    Job job(hand.job);
    pool.run(hand, job, hand.runs);
    has_reported_ = false;
  }
  leave_forkers();
}

// Returns false if the seat has been vacated, after which it may be another thread's.
bool StealingWorker::rest() noexcept {
  pool.crew_.sit_down(seat_);
  pass_on_work();
  pool.on_worker_idle();
  pool.crew_.nap(seat_, kSecondLook);
  pass_on_work();
  return pool.crew_.await_call(seat_);
}

void StealingWorker::pass_on_work() noexcept {
  if (pool.crew_.needs_help() && pool.has_work()) pool.call_worker();
}

void StealingWorker::join_forkers() noexcept {
  is_forker_ = true;
  pool.forkers_.insert(seat_);
}

void StealingWorker::leave_forkers() noexcept {
  if (!is_forker_ || !deque.empty()) return;
  is_forker_ = false;
  pool.forkers_.erase(seat_);
}

// Until `awaited` is done, all that its thief pushes descends from it. So helping cannot delay the join, or deadlock.
void StealingWorker::help_with(const ForkNode& awaited) noexcept {
  ForkNode* descendant = nullptr;
  const auto is_done_or_has_more = [&] {
    StealingWorker* thief = awaited.thief.load(std::memory_order_acquire);
    descendant = thief != nullptr ? thief->deque.steal_if([&] { return !awaited.is_done(); }) : nullptr;
    return descendant != nullptr || awaited.is_done();
  };
  // With forks of its own in the deque, it would offer its helpers what does not descend from what it stole.
  if (!deque.empty()) return;
  while ((is_done_or_has_more() || join_spin_.until(is_done_or_has_more)) && descendant != nullptr) {
    descendant->thief.store(this, std::memory_order_release);
    descendant->perform();
  }
}

bool StealingWorker::begin_managed_block() {
  if (std::exchange(is_blocked_, true)) return false;
  try {
    if (pool.crew_.block()) pool.refuse_last_thread();
  } catch (...) {
    after_blocking();
    throw;
  }
  leave_forkers();
  pass_on_work();
  return true;
}

bool StealingWorker::before_blocking(WaitReason reason) noexcept {
  if (std::exchange(is_blocked_, true)) return false;
  pool.crew_.block();
  leave_forkers();
  pass_on_work();
  if (reason != WaitReason::kFork && !std::exchange(has_reported_, true)) pool.on_task_blocked(reason);
  return true;
}

// If help is still needed, a spare could not be started, and this wait may be for the very work that it was to do.
Deadline StealingWorker::look_again_at() noexcept {
  return pool.crew_.needs_help() && pool.has_work() ? deadline_after(kPauseAfterFailedStart, real_now()) : kNever;
}

void StealingWorker::after_blocking() noexcept {
  is_blocked_ = false;
  pool.crew_.unblock();
}

}  // namespace bobbin::detail
