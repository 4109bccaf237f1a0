#pragma once

#include "base/adaptive_spin.hpp"
#include "park/blocking_observer.hpp"
#include "pool/fork_deque.hpp"
#include "pool/stealing_core.hpp"

namespace bobbin::detail {

/// One seat of a WorkStealingPool. Threads come and go, and it stays, so a thief never follows a dangling pointer.
class StealingWorker final : public BlockingObserver {
 public:
  StealingWorker(StealingCore& owner, Crew::SeatNumber seat) noexcept : pool(owner), seat_(seat) {}

  /// A thread's term, which begins with a search.
  [[nodiscard]] bool serve(StealingCore::Hand& hand) noexcept;

  /// Thieves look only at forkers, so a worker has to be one before it pushes.
  [[nodiscard]] bool is_forker() const noexcept { return is_forker_; }
  void join_forkers() noexcept;

  /// Runs what the thief of `awaited` forks, until that is done or there has been nothing to run for a while.
  void help_with(const ForkNode& awaited) noexcept;

  /// Returns false if it is blocked already. Throws Rejected as the pool's options say.
  [[nodiscard]] bool begin_managed_block();

  [[nodiscard]] bool before_blocking(WaitReason reason) noexcept override;
  void after_blocking() noexcept override;
  [[nodiscard]] Deadline look_again_at() noexcept override;

  StealingCore& pool;
  ForkDeque<ForkNode, 1024> deque;

 private:
  [[nodiscard]] bool find_work(StealingCore::Hand& hand, ForkNode*& fork) noexcept;
  [[nodiscard]] ForkNode* steal() noexcept;
  void work(StealingCore::Hand& hand, ForkNode* fork) noexcept;
  [[nodiscard]] bool rest() noexcept;
  void pass_on_work() noexcept;
  void leave_forkers() noexcept;

  const Crew::SeatNumber seat_;
  Crew::SeatNumber victim_ = 0;
  bool is_forker_ = false;
  bool is_blocked_ = false;
  bool has_reported_ = false;  // of the present job
  AdaptiveSpin search_spin_;
  AdaptiveSpin join_spin_;
};

/// The calling platform thread's seat, or null.
inline constinit thread_local StealingWorker* current_worker = nullptr;

}  // namespace bobbin::detail
