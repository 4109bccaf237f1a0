#include "pool/stealing/worker_slots.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "park/blocking_observer.hpp"

namespace bobbin::detail {
namespace {

constexpr Duration kSpareKeepAlive = std::chrono::seconds(2);

}  // namespace

WorkerSlots::WorkerSlots(std::size_t parallelism, std::size_t max_spares, Duration keep_alive)
    : parallelism_(parallelism), capacity_(parallelism + max_spares), keep_alive_(keep_alive), slots_(capacity_) {}

std::optional<WorkerSlots::Index> WorkerSlots::activate() noexcept {
  IdleWorker* claimed = nullptr;
  {
    const LockGuard guard(lock_);
    if (is_closed_ || !needs_worker()) return std::nullopt;
    claimed = claim_idle();
    if (claimed == nullptr) {
      const IdleWorker* freed = free_.pop_front();
      const Index slot = freed != nullptr ? static_cast<Index>(freed - slots_.data()) : ever_used_++;
      counts_.fetch_add(kRunning + kSearching);
      return slot;
    }
  }
  claimed->wake();
  return std::nullopt;
}

IdleWorker* WorkerSlots::claim_idle() noexcept {
  auto* claimed = idle_.claim<IdleWorker>();
  if (claimed != nullptr) counts_.fetch_add(kRunning + kSearching - kIdle);
  return claimed;
}

void WorkerSlots::cancel_activation(Index slot) noexcept {
  const LockGuard guard(lock_);
  free_.push_front(slots_[slot]);
  counts_.fetch_sub(kRunning + kSearching);
  // A worker that went idle meanwhile saw this slot searching, and so left the queued work to it.
  if (IdleWorker* claimed = claim_idle()) claimed->wake();
}

void WorkerSlots::go_idle(Index slot) noexcept {
  const LockGuard guard(lock_);
  idle_.add(slots_[slot]);
  counts_.fetch_add(kIdle - kRunning - kSearching);
}

// In real time, so that a ManualClock neither counts the worker's timer nor keeps the worker alive. Its observer is
// left out, since that would count an idle worker as blocked too. It does not spin, since it has just done so while
// searching, and would now take a CPU from the workers that have work.
bool WorkerSlots::sleep_for(Index slot, Duration limit, FunctionRef<bool()> try_leave) noexcept {
  BlockingObserver* const observer = std::exchange(blocking_observer, nullptr);
  const Deadline end = deadline_after(limit, real_now());
  const bool is_woken = slots_[slot].sleep(
      {.reason = WaitReason::kTask, .object = this, .deadline = end, .clock = WaitClock::kReal, .may_spin = false},
      try_leave);
  blocking_observer = observer;
  return is_woken;
}

void WorkerSlots::nap(Index slot, Duration limit) noexcept {
  static_cast<void>(sleep_for(slot, limit, [] { return true; }));
}

bool WorkerSlots::sleep(Index slot) noexcept {
  const auto try_free = [&] {
    const LockGuard guard(lock_);
    if (!idle_.try_remove(slots_[slot])) return false;
    free_.push_front(slots_[slot]);
    counts_.fetch_sub(kIdle);
    return true;
  };
  const Duration limit = threads() > parallelism_ ? std::min(keep_alive_, kSpareKeepAlive) : keep_alive_;
  return sleep_for(slot, limit, try_free) && !is_closed_;
}

bool WorkerSlots::close_if(FunctionRef<bool()> is_done) noexcept {
  const LockGuard guard(lock_);
  // With only idle workers left, the counts change only under the lock.
  if (is_closed_ || counts_.load() % kIdle != 0 || !is_done()) return false;
  is_closed_ = true;
  counts_.store(0);
  while (auto* claimed = idle_.claim<IdleWorker>()) claimed->wake();
  return true;
}

std::size_t WorkerSlots::awake() const noexcept {
  const std::uint64_t counts = counts_.load();
  return count(counts, kRunning) + count(counts, kBlocked);
}

std::size_t WorkerSlots::threads() const noexcept {
  const std::uint64_t counts = counts_.load();
  return count(counts, kRunning) + count(counts, kBlocked) + count(counts, kIdle);
}

}  // namespace bobbin::detail
