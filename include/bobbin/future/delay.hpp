#pragma once

#include <bobbin/base/time.hpp>
#include <bobbin/future/future.hpp>
#include <bobbin/task/executor.hpp>

namespace bobbin {

/// A future that succeeds after `delay`, and holds no thread until then. Its stages run on an offload thread.
/// Cancelling it removes its timer.
[[nodiscard]] inline Future<void> delayed_future(Duration delay) {
  return Future<void>(detail::start_alarm(deadline_after(delay)));
}

/// An executor that holds each task for `delay`, and then hands it to `target`, by default the common pool. If
/// `target` refuses the task, the task's future fails. Cancelling the future removes its timer.
[[nodiscard]] Executor delayed_executor(Duration delay, Executor target = detail::default_executor());

}  // namespace bobbin
