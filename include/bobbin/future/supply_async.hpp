#pragma once

#include <type_traits>
#include <utility>

#include <bobbin/future/future.hpp>
#include <bobbin/task/executor.hpp>

namespace bobbin {
namespace detail {

/// A task's job, for the executor, and its future, for the caller. They share one allocation.
template <class T>
struct Task {
  Job job;
  Future<T> future;
};

/// The value type of a submitted F. It is void if F cannot be called, so that a static_assert gives the only error.
template <class F>
using TaskValue =
    Kept<typename std::conditional_t<std::is_invocable_v<std::decay_t<F>>, std::invoke_result<std::decay_t<F>>,
                                     std::type_identity<void>>::type>;

template <StageKind Kind, class T, class F>
Task<T> make_task_of_kind(F&& function, TaskWatcher* watcher) {
  auto* stage = new StageFor<AsyncStage, Kind, NoInput, T, std::decay_t<F>>(std::in_place, std::forward<F>(function));
  return {stage->start_task(watcher), Future<T>(NodePtr(stage))};
}

/// A task for submit(): `function` with the caller's scoped values. `watcher`, if any, must live until on_finished().
template <class F>
Task<TaskValue<F>> make_task(F&& function, TaskWatcher* watcher = nullptr) {
  if constexpr (std::is_invocable_v<std::decay_t<F>>) {
    return make_task_of_kind<StageKind::kApply, TaskValue<F>>(std::forward<F>(function), watcher);
  } else {
    static_assert(std::is_invocable_v<std::decay_t<F>>, "a task must be a callable that takes no arguments");
    return {};
  }
}

enum class AfterFailure : bool { kStop, kContinue };

/// A task whose Job::run() returns true while it is to run again: until it is cancelled, its job is dropped, or it
/// throws under kStop, which fails the future. Every failure goes to the uncaught handler at once, under either choice.
template <class F>
Task<void> make_periodic_task(F&& function, AfterFailure after_failure) {
  static_assert(std::is_invocable_v<std::decay_t<F>&>, "a periodic task must be a callable that takes no arguments");
  Task<void> task = make_task_of_kind<StageKind::kRepeat, void>(std::forward<F>(function), nullptr);
  if (after_failure == AfterFailure::kContinue) static_cast<AsyncStage&>(node_of(task.future)).survive_failures();
  return task;
}

}  // namespace detail

/// Runs `function` on `executor`, by default the common pool, with the caller's scoped values. The future gets what it
/// returns or throws, and cancelling the future stops it. Throws Rejected if the executor refuses.
template <class F>
Future<detail::TaskValue<F>> supply_async(F&& function, const Executor& executor = detail::default_executor()) {
  auto task = detail::make_task(std::forward<F>(function));
  executor.execute(std::move(task.job));
  return std::move(task.future);
}

}  // namespace bobbin
