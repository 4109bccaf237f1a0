#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>

#include <bobbin/vthread/task_scope.hpp>

#include "executor/scope_threads.hpp"
#include "park/event_count.hpp"

namespace bobbin::detail {

/// A TaskScope's policy and forks. The scope, its timer and each fork share it.
///
/// A fork is first *settled*, when its outcome is known, and later *finished*, when its stages have run and its value
/// and captures can no longer be touched. join() waits for the first, and the destructor for the second.
class ScopeCore : public std::enable_shared_from_this<ScopeCore> {
 public:
  class Fork final : public TaskWatcher, public ListNode<Fork>, public BlockAllocated {
   public:
    explicit Fork(std::shared_ptr<ScopeCore> scope) noexcept : scope_(std::move(scope)) {}

    NodePtr node;
    bool is_refused = false;  // under the scope's lock

   private:
    void on_outcome(JobEnd& end) noexcept override { scope_->on_fork_settled(*this, end); }
    void on_finished() noexcept override;

    std::shared_ptr<ScopeCore> scope_;
  };

  /// For the scope's owner. `deadline` is when its timeout passes.
  ScopeCore(const ScopeOptions& options, Deadline deadline);

  /// Throws std::logic_error unless the caller may fork.
  [[nodiscard]] Fork* make_fork();

  /// From now on `fork` deletes itself. Returns whether its task is to run.
  [[nodiscard]] bool add(Fork& fork, Node& node) noexcept;

  void start_thread(Job& job) { threads_.start(job, shared_from_this()); }

  /// The latest fork, whose future is `node`, has been refused. fork() throws for it, so the policy ignores it.
  void note_refused(const Node& node) noexcept;

  void join();
  void cancel(StopCause cause) noexcept { end(Ending::kCancelled, cause); }
  void time_out() noexcept { end(Ending::kTimedOut, StopCause::kTimeout); }
  void close() noexcept;

 private:
  enum class Ending : std::uint8_t { kNone, kCancelled, kTimedOut, kFailed, kSucceeded };

  void check_owner(const char* call) const;
  void on_fork_settled(const Fork& fork, JobEnd& end) noexcept;
  void end(Ending ending, StopCause cause) noexcept;
  void cancel_forks(StopCause cause) noexcept;
  void limit_forks(Deadline deadline) noexcept;
  void await_forks() noexcept;

  /// Throws what join() is to throw, unless that is for a fork that was cancelled: then it returns the cause.
  [[nodiscard]] std::optional<StopCause> throw_if_failed();
  [[nodiscard]] WaitResult await(FunctionRef<bool()> is_over, OnStop on_stop);

  const JoinPolicy policy_;
  const Deadline deadline_;  // the earliest time at which the forks are known to be cancelled
  const std::uint64_t owner_ = current_context().id;
  bool is_joined_ = false;  // only the owner uses it

  Lock lock_;
  EventCount changed_;
  IntrusiveList<Fork> uncancelled_ BOBBIN_GUARDED_BY(lock_);
  std::size_t unsettled_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::size_t unfinished_ BOBBIN_GUARDED_BY(lock_) = 0;
  Ending ending_ BOBBIN_GUARDED_BY(lock_) = Ending::kNone;            // set once; whoever sets it cancels the forks
  StopCause cause_ BOBBIN_GUARDED_BY(lock_) = StopCause::kRequested;  // of the ending
  bool are_cancelled_ BOBBIN_GUARDED_BY(lock_) = false;
  std::exception_ptr failure_ BOBBIN_GUARDED_BY(lock_);          // for join() to rethrow
  std::optional<StopCause> lost_fork_ BOBBIN_GUARDED_BY(lock_);  // why a fork was cancelled, if not by this scope
  ScopeThreads threads_;
};

}  // namespace bobbin::detail
