#pragma once

#include "base/adaptive_spin.hpp"
#include "park/blocking_observer.hpp"
#include "pool/stealing/fork_deque.hpp"
#include "pool/stealing/stealing_core.hpp"

namespace bobbin::detail {

/// The deque and the loop of one slot of a WorkStealingPool. It outlives the threads that use the slot, so a thief
/// never follows a dangling pointer.
class StealingWorker final : public BlockingObserver {
 public:
  StealingWorker(StealingCore& owner, WorkerSlots::Index slot) noexcept : pool(owner), slot_(slot) {}

  /// The loop of the slot's present thread, as a WorkerThreads::Serve. The slot is searching when it begins.
  [[nodiscard]] bool serve(Worker& thread) noexcept;

  /// Thieves look only at forkers, so a worker has to be one before it pushes.
  [[nodiscard]] bool is_forker() const noexcept { return is_forker_; }
  void join_forkers() noexcept;

  /// Runs what the thief of `awaited` forks, until that is done or there has been nothing to run for a while.
  void help_with(const ForkNode& awaited) noexcept;

  /// Returns false if it is blocked already. Throws Rejected as the pool's options say.
  [[nodiscard]] bool begin_managed_block();

  [[nodiscard]] bool before_blocking(WaitReason reason) noexcept override;
  void after_blocking() noexcept override;
  [[nodiscard]] Deadline recheck_at() noexcept override;

  StealingCore& pool;
  ForkDeque<ForkNode, 1024> deque;

 private:
  [[nodiscard]] bool find_work(Worker& thread, ForkNode*& fork) noexcept;
  [[nodiscard]] ForkNode* steal() noexcept;
  void work(Worker& thread, ForkNode* fork) noexcept;
  [[nodiscard]] bool idle() noexcept;
  void activate_for_waiting_work() noexcept;
  void leave_forkers() noexcept;

  const WorkerSlots::Index slot_;
  WorkerSlots::Index victim_ = 0;
  bool is_forker_ = false;
  bool is_blocked_ = false;
  bool has_reported_ = false;  // of the present job
  Sampler runs_;
  AdaptiveSpin search_spin_;
  AdaptiveSpin join_spin_;
};

/// The calling thread's, or null if it is no worker of a WorkStealingPool.
inline constinit thread_local StealingWorker* current_worker = nullptr;

}  // namespace bobbin::detail
