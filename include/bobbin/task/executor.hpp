#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/task/job.hpp>

namespace bobbin {

class ExecutorService;

namespace detail {

/// What an Executor refers to. A service's core outlives the service for as long as Executors refer to it, and rejects.
class ExecutorCore : Immovable {
 public:
  virtual ~ExecutorCore() = default;

  /// Moves from `job` to run, queue or drop it. To refuse it, throws and leaves `job` as it was, so that the caller can
  /// pass the exception to the job's future. Thread-safe; called under no internal lock.
  virtual void accept(Job& job) = 0;
};

}  // namespace detail

/// Somewhere to run tasks: a cheap, copyable, thread-safe reference. It never dangles: once its service is gone, it
/// rejects.
class Executor {
 public:
  /// The pool layer defines this one.
  Executor(ExecutorService& service);

  /// Someone else's event loop, or a test's fake. `post` is called by any thread that has a job, perhaps by several at
  /// once. It must make sure that the job is called or destroyed, or throw to refuse it.
  explicit Executor(std::function<void(Job)> post);

  explicit Executor(std::shared_ptr<detail::ExecutorCore> core) noexcept : core_(std::move(core)) {}

  /// Has `task` run, with the caller's scoped values. Its failure goes to the uncaught handler.
  /// Throws Rejected, or whatever else the executor refuses it with. A Job that is refused stays with the caller.
  template <class F>
  void execute(F&& task) const {
    if constexpr (std::is_same_v<F, Job>) {
      accept(task);
    } else {
      Job job = detail::make_job(std::forward<F>(task));
      accept(job);
    }
  }

  /// Whether both refer to the same service, or are copies of one Executor.
  friend bool operator==(const Executor& left, const Executor& right) noexcept { return left.core_ == right.core_; }

 private:
  void accept(Job& job) const;

  std::shared_ptr<detail::ExecutorCore> core_;
};

namespace detail {

/// execute(), for a caller who has nobody to throw to: a refusal fails the job.
void execute_or_fail(const Executor& executor, Job job) noexcept;

/// The common pool. src/wiring.cpp defines it.
[[nodiscard]] Executor default_executor();

}  // namespace detail
}  // namespace bobbin
