#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <bobbin/base/time.hpp>
#include <bobbin/future/combinators.hpp>
#include <bobbin/future/supply_async.hpp>
#include <bobbin/pool/detail/batch.hpp>
#include <bobbin/pool/executor_stats.hpp>
#include <bobbin/task/executor.hpp>

namespace bobbin {

namespace detail {
class ServiceCore;
}

/// An executor that owns its threads, and can be shut down. Movable, and otherwise thread-safe.
/// A task is any callable that takes no arguments. It is copied or moved in, and runs with the caller's scoped values.
/// Once moved from, a service throws std::logic_error from every call.
class ExecutorService {
 public:
  ExecutorService(ExecutorService&& other) noexcept : core_(std::move(other.core_)) {}

  /// First closes the executor that is being replaced, as the destructor would.
  ExecutorService& operator=(ExecutorService&& other) noexcept;

  /// close(), except that it cancels tasks that are not yet due, and during unwinding it first calls shutdown_now().
  /// It is safe to call before another thread's execute(), submit() or shutdown_now() has returned, provided that call
  /// has already started or stopped a task on one of the executor's threads.
  virtual ~ExecutorService();

  /// Schedules `task` to run. Its failure goes to the uncaught handler. Throws Rejected if the executor refuses it.
  template <class F>
  void execute(F&& task) {
    if constexpr (std::is_same_v<F, Job>) {
      accept(task);
    } else {
      Job job = detail::make_job(std::forward<F>(task));
      accept(job);
    }
  }

  /// execute(), with a future for what the task returns or throws. Cancelling the future dequeues or stops the task.
  template <class F>
  Future<detail::TaskValue<F>> submit(F&& task) {
    auto made = detail::make_task(std::forward<F>(task));
    accept(made.job);
    return std::move(made.future);
  }

  /// Submits a range of tasks, waits for them all, and returns their settled futures in the same order. Those that are
  /// unfinished after `timeout` are cancelled. If a task is rejected or the caller is asked to stop, all are cancelled
  /// and the exception passes on. Tasks are moved from a temporary container, or if they cannot be copied.
  template <class Tasks>
  std::vector<Future<ResultOf<Tasks>>> invoke_all(Tasks&& tasks, Duration timeout = Duration::forever(),
                                                  Stragglers stragglers = Stragglers::kAwait) {
    detail::Batch batch(timeout, stragglers);
    auto futures = batch.add<Tasks>(tasks);
    batch.run_all(*this);
    return futures;
  }

  /// invoke_all(), except that it returns the first value and cancels the rest. Throws the last failure if no task
  /// succeeds, Timeout if none has after `timeout`, and std::invalid_argument if there are no tasks.
  template <class Tasks>
  ResultOf<Tasks> invoke_any(Tasks&& tasks, Duration timeout = Duration::forever(),
                             Stragglers stragglers = Stragglers::kAwait) {
    detail::Batch batch(timeout, stragglers);
    auto first = first_success(batch.add<Tasks>(tasks));
    batch.run_until(*this, first);
    return first.join();
  }

  /// Refuses new tasks from now on. Those that are running or queued finish undisturbed. Never waits.
  void shutdown();

  /// shutdown(), and asks the running tasks to stop, without waiting for them. Returns the queued jobs in the order in
  /// which they would have run; dropping them cancels their futures. With no memory for that list, it throws
  /// std::bad_alloc and does nothing.
  std::vector<Job> shutdown_now();

  /// Waits until it has terminated, and returns false if time runs out first. It starts no shutdown.
  /// Throws Cancelled if the calling task is asked to stop while it waits.
  [[nodiscard]] bool await_termination(Duration limit) { return await_termination_until(deadline_after(limit)); }
  [[nodiscard]] bool await_termination_until(Deadline deadline);

  /// shutdown(), and then waits until it has terminated. If the calling task is asked to stop, calls shutdown_now() and
  /// keeps waiting. Called by one of its own tasks, it only shuts down.
  void close();

  /// The usual three steps: shutdown(), a wait of half of `limit`, and then shutdown_now() and a wait for the rest.
  /// Returns whether it has terminated. A stop request ends the first wait early.
  bool shutdown_within(Duration limit);

  [[nodiscard]] bool is_shutdown() const;

  /// Whether it is shut down, and has no task and no thread left.
  [[nodiscard]] bool is_terminated() const;

  [[nodiscard]] ExecutorStats stats() const;
  [[nodiscard]] const std::string& name() const;

 protected:
  explicit ExecutorService(std::shared_ptr<detail::ServiceCore> core) noexcept;

  [[nodiscard]] detail::ServiceCore& core() const;
  void accept(Job& job);

 private:
  friend class Executor;

  void end(bool is_unwinding) noexcept;

  std::shared_ptr<detail::ServiceCore> core_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace bobbin
