#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/future/supply_async.hpp>

namespace bobbin {

namespace detail {
class ScopeCore;
}

enum class JoinPolicy {
  kAllSucceed,    ///< The first failure cancels the other forks, and join() rethrows it.
  kFirstSuccess,  ///< The first success cancels the other forks. If there is none, join() rethrows the last failure.
  kAllSettle,     ///< Every fork runs to its end, and keeps its outcome in its future.
};

struct ScopeOptions {
  /// Also the name of its virtual threads.
  std::string name{};

  JoinPolicy policy = JoinPolicy::kAllSucceed;

  /// From the scope's construction. When it passes, the forks are cancelled and join() throws Timeout.
  std::optional<Duration> timeout{};

  /// Of its virtual threads, as in ThreadOptions.
  std::size_t stack_size = 0;
};

/// Tasks that belong to one block. No fork outlives the scope, so forks may borrow what was declared before it, and
/// they inherit its owner's scoped values. The thread that made it, its owner, forks and then joins once; any other
/// use of fork() or join() throws std::logic_error.
class TaskScope {
 public:
  explicit TaskScope(ScopeOptions options = {});
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;

  /// Cancels the forks that are unfinished, and waits until they have left their bodies. It ignores a stop request.
  /// A failure that no join() has rethrown goes to the uncaught handler.
  ~TaskScope();

  /// Runs `task` on a new virtual thread. In a scope that has been cancelled it never runs, and its future is
  /// cancelled.
  template <class F>
  Future<detail::TaskValue<F>> fork(F&& task) {
    return fork_on(std::forward<F>(task), nullptr);
  }

  /// The same on `executor`. Throws Rejected if that refuses.
  template <class F>
  Future<detail::TaskValue<F>> fork(F&& task, const Executor& executor) {
    return fork_on(std::forward<F>(task), &executor);
  }

  /// Waits until the policy has decided, and every fork's future has settled. Cancelled forks may still be unwinding.
  /// Throws as the policy and the timeout say. A fork that was cancelled by anything but the scope counts as failed,
  /// with an Error in which its Cancelled is nested. If the owner is asked to stop, join() cancels the forks, waits for
  /// them, and throws Cancelled.
  void join();

  /// Cancels the forks, and those still to come; join() then returns. Any thread may call it. The owner may then leave
  /// the scope while this is still returning.
  void cancel();

 private:
  // Owns the scope's record of a fork until its task has been made, which may throw.
  class PendingFork {
   public:
    explicit PendingFork(detail::ScopeCore& scope);

    [[nodiscard]] detail::TaskWatcher* watcher() const noexcept { return fork_.get(); }
    void launch(Job job, const detail::FutureBase& future, const Executor* executor);

   private:
    struct Delete {
      void operator()(detail::TaskWatcher* fork) const noexcept;
    };

    detail::ScopeCore& scope_;
    std::unique_ptr<detail::TaskWatcher, Delete> fork_;
  };

  // A null `executor` means a new virtual thread.
  template <class F>
  Future<detail::TaskValue<F>> fork_on(F&& task, const Executor* executor) {
    PendingFork pending(*core_);
    auto made = detail::make_task(std::forward<F>(task), pending.watcher());
    pending.launch(std::move(made.job), made.future, executor);
    return std::move(made.future);
  }

  std::shared_ptr<detail::ScopeCore> core_;
  Future<void> alarm_;
};

}  // namespace bobbin
