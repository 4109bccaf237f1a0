#pragma once

#include <cstddef>
#include <exception>
#include <memory>

#include <bobbin/vthread/task_scope.hpp>

#include "park/bell.hpp"

namespace bobbin::detail {

/// A TaskScope's policy and forks. The scope, its timer and each fork share it.
class ScopeCore : public std::enable_shared_from_this<ScopeCore> {
 public:
  class Fork final : public TaskWatcher, public ListNode<Fork>, public BlockAllocated {
   public:
    explicit Fork(std::shared_ptr<ScopeCore> scope) noexcept : scope_(std::move(scope)) {}

    NodePtr node;

   private:
    void on_outcome(JobEnd& end) noexcept override { scope_->hear(end); }
    void on_finished() noexcept override;

    std::shared_ptr<ScopeCore> scope_;
  };

  explicit ScopeCore(JoinPolicy policy) noexcept : policy_(policy) {}

  /// Throws std::logic_error unless the caller may fork.
  [[nodiscard]] Fork* make_fork();

  /// From now on `fork` deletes itself. Returns whether its task is to run.
  [[nodiscard]] bool enrol(Fork& fork, Node& node) noexcept;

  /// What its owner is seen to wait for.
  [[nodiscard]] const void* wait_object() const noexcept { return &changed_; }

  void join();
  void cancel() noexcept { end(Ending::kCancelled); }
  void time_out() noexcept { end(Ending::kTimedOut); }
  void close() noexcept;

 private:
  enum class Ending : std::uint8_t { kNone, kCancelled, kTimedOut, kFailed, kSucceeded };

  void check_owner(const char* call) const;
  void hear(JobEnd& end) noexcept;
  void end(Ending ending) noexcept;
  void cancel_forks() noexcept;
  void await_forks() noexcept;
  [[nodiscard]] WaitResult await(FunctionRef<bool()> is_over, OnStop on_stop);

  const JoinPolicy policy_;
  const std::uint64_t owner_ = current_context().id;
  bool is_joined_ = false;  // only the owner uses it

  Lock lock_;
  Bell changed_;
  IntrusiveList<Fork> uncancelled_ BOBBIN_GUARDED_BY(lock_);
  std::size_t undecided_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::size_t unfinished_ BOBBIN_GUARDED_BY(lock_) = 0;
  Ending ending_ BOBBIN_GUARDED_BY(lock_) = Ending::kNone;  // the first stands; whoever sets it cancels the forks
  bool are_cancelled_ BOBBIN_GUARDED_BY(lock_) = false;
  std::exception_ptr failure_ BOBBIN_GUARDED_BY(lock_);  // for join() to rethrow
};

}  // namespace bobbin::detail
