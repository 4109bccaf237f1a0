#pragma once

#include <coroutine>
#include <utility>

#include <bobbin/future/future.hpp>
#include <bobbin/task/executor.hpp>

// A coroutine that returns a Future<T> starts at once, on its caller's thread. After `co_await future` it resumes as a
// stage would: on the thread that settles that future. Its scoped values are its caller's throughout.
//
// Cancelling the returned future cancels the future that the coroutine awaits, or the next one, so that the co_await
// throws Cancelled and the coroutine unwinds. It also stops a blocking call that the coroutine is in.
//
// A lambda that is a coroutine keeps its captures when then_compose(), exceptionally_compose() or retry() calls it.
// Elsewhere they are destroyed with the lambda, as in any coroutine, so take parameters by value instead.
//
// A coroutine of any other type may await a future too. It resumes with the scoped values that it had, and nothing can
// stop it but the shutdown_now() of an executor to which it has moved itself.
//
// StopShield, CancellableCalls, PinGuard and the lock of a Mutex belong to a thread, so they must not live across a
// co_await.

namespace bobbin {
namespace detail {

/// Resumes the coroutine as the stage of an empty task. The task is submitted only after the coroutine is attached, or
/// it could finish first, and the coroutine would continue on the old thread.
class ExecutorAwaiter final : public NodeAwaiter {
 public:
  ExecutorAwaiter(NodePtr task, Job job, Executor executor) noexcept
      : NodeAwaiter(std::move(task), Source::kOwnJob), job_(std::move(job)), executor_(std::move(executor)) {}

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> coroutine) noexcept {
    // Once attached, the coroutine may be resumed, and this awaiter destroyed, at any moment.
    Job job = std::move(job_);
    const Executor executor = std::move(executor_);
    if (!NodeAwaiter::await_suspend(coroutine)) return false;
    execute_or_fail(executor, std::move(job));
    return true;
  }

  void await_resume() { static_cast<void>(succeeded()); }

 private:
  Job job_;
  Executor executor_;
};

}  // namespace detail

/// `co_await resume_on(executor)` moves a coroutine to one of the executor's threads. It throws Rejected if the
/// executor refuses or drops it, and Cancelled if the coroutine is cancelled or a shutdown drains it.
[[nodiscard]] detail::ExecutorAwaiter resume_on(Executor executor);

}  // namespace bobbin
