#include "pool/stealing/stealing_worker.hpp"

#include <chrono>

#include "base/caught_failure.hpp"

namespace bobbin::detail {
namespace {

// There is no fence between pushing a fork and checking needs_worker(), because it would double the cost of a fork. So
// the forker can miss a worker that goes idle in that instant, and that worker can miss the fork. The worker therefore
// checks once more after this long. Only parallelism is at stake: the forker runs the fork itself when it joins. If
// there is no forker, the second check is not needed, since joining the forkers is a fence.
constexpr Duration kRecheckDelay = std::chrono::milliseconds(1);

constexpr Duration kPauseAfterFailedStart = std::chrono::milliseconds(10);

}  // namespace

bool StealingWorker::serve(Worker& thread) noexcept {
  current_worker = this;
  blocking_observer = this;
  bool is_done = false;
  while (!is_done && !is_thread_exiting()) {
    if (ForkNode* fork = nullptr; thread.job != nullptr || find_work(thread, fork)) {
      pool.slots_.end_search();
      activate_for_waiting_work();
      work(thread, fork);
      pool.slots_.begin_search();
    } else {
      is_done = !idle();
    }
  }
  current_worker = nullptr;
  blocking_observer = nullptr;
  return is_done;
}

// Gives `thread` a job, or sets `fork`.
bool StealingWorker::find_work(Worker& thread, ForkNode*& fork) noexcept {
  if (pool.slots_.has_surplus()) return false;
  const auto try_once = [&] {
    fork = pool.take_shared(thread);
    if (fork == nullptr && thread.job == nullptr) fork = steal();
    return fork != nullptr || thread.job != nullptr;
  };
  return try_once() || (!pool.slots_.has_enough_searchers() && search_spin_.until(try_once));
}

// It starts with the last victim, who is the likeliest to have more.
ForkNode* StealingWorker::steal() noexcept {
  ForkNode* fork = nullptr;
  const auto steal_from = [&](WorkerSlots::Index slot) {
    fork = pool.by_slot_[slot].load()->deque.steal();
    if (fork != nullptr) victim_ = slot;
    return fork != nullptr;
  };
  const IndexSet& forkers = pool.forkers_;
  return forkers.any_of(victim_, pool.slots_.ever_used(), steal_from) || forkers.any_of(0, victim_, steal_from)
             ? fork
             : nullptr;
}

void StealingWorker::work(Worker& thread, ForkNode* fork) noexcept {
  has_reported_ = false;
  if (fork != nullptr) {
    fork->thief.store(this, std::memory_order_release);
    fork->perform();
  }
  while (thread.job != nullptr && !is_thread_exiting()) {
    pool.run_job(thread, runs_);
    has_reported_ = false;
  }
  leave_forkers();
}

// Returns false if the slot has been freed, after which it may be another thread's.
bool StealingWorker::idle() noexcept {
  pool.slots_.go_idle(slot_);
  activate_for_waiting_work();
  pool.on_worker_idle();
  if (pool.forkers_.any_of(0, pool.slots_.ever_used(), [](WorkerSlots::Index) { return true; })) {
    pool.slots_.nap(slot_, kRecheckDelay);
    activate_for_waiting_work();
  }
  return pool.slots_.sleep(slot_);
}

void StealingWorker::activate_for_waiting_work() noexcept {
  if (pool.slots_.needs_worker() && pool.has_work()) pool.activate_worker();
}

void StealingWorker::join_forkers() noexcept {
  is_forker_ = true;
  pool.forkers_.insert(slot_);
}

void StealingWorker::leave_forkers() noexcept {
  if (!is_forker_ || !deque.empty()) return;
  is_forker_ = false;
  pool.forkers_.erase(slot_);
}

// Until `awaited` is done, every fork that its thief pushes is a part of it, and the join has to wait for those anyway.
// Running any other task here could delay the join, or deadlock if that task waits for the joiner.
void StealingWorker::help_with(const ForkNode& awaited) noexcept {
  ForkNode* descendant = nullptr;
  const auto is_done_or_has_more = [&] {
    StealingWorker* thief = awaited.thief.load(std::memory_order_acquire);
    descendant = thief != nullptr ? thief->deque.steal_if([&] { return !awaited.is_done(); }) : nullptr;
    return descendant != nullptr || awaited.is_done();
  };
  // Whoever helps this worker in turn steals from its deque, and must not find older, unrelated forks there.
  if (!deque.empty()) return;
  while ((is_done_or_has_more() || join_spin_.until(is_done_or_has_more)) && descendant != nullptr) {
    descendant->thief.store(this, std::memory_order_release);
    descendant->perform();
  }
}

bool StealingWorker::begin_managed_block() {
  if (std::exchange(is_blocked_, true)) return false;
  try {
    if (pool.slots_.block()) pool.refuse_last_thread();
  } catch (...) {
    after_blocking();
    throw;
  }
  leave_forkers();
  activate_for_waiting_work();
  return true;
}

bool StealingWorker::before_blocking(WaitReason reason) noexcept {
  if (std::exchange(is_blocked_, true)) return false;
  pool.slots_.block();
  leave_forkers();
  activate_for_waiting_work();
  if (reason != WaitReason::kFork && !std::exchange(has_reported_, true)) pool.on_task_blocked(reason);
  return true;
}

// If a worker is still needed, a spare could not be started. This wait may be for the very work that the spare was to
// do, so the thread wakes now and then to try again.
Deadline StealingWorker::recheck_at() noexcept {
  return pool.slots_.needs_worker() && pool.has_work() ? deadline_after(kPauseAfterFailedStart, real_now()) : kNever;
}

void StealingWorker::after_blocking() noexcept {
  is_blocked_ = false;
  pool.slots_.unblock();
}

}  // namespace bobbin::detail
