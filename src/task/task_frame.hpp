#pragma once

#include <utility>

#include <bobbin/task/detail/bindings.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// While it lives, the calling thread is running another task: one with this stop state and these scoped values.
class [[nodiscard]] TaskFrame : Immovable {
 public:
  TaskFrame(ThreadContext& context, StopState* stop, const CapturedBindings& bindings) noexcept
      : TaskFrame(context, stop, bindings.innermost()) {}

  TaskFrame(ThreadContext& context, StopState* stop, Binding* bindings) noexcept
      : context_(context),
        outer_(std::exchange(context.frame, this)),
        stop_(stop),
        outer_stop_(std::exchange(context.stop, stop)),
        outer_bindings_(std::exchange(context.bindings, bindings)),
        had_cancellable_calls_(std::exchange(context.has_cancellable_calls, false)) {}

  ~TaskFrame() {
    context_.restore_stop(outer_stop_);
    context_.bindings = outer_bindings_;
    context_.has_cancellable_calls = had_cancellable_calls_;
    context_.frame = outer_;
  }

  /// Whether the calling thread is, however deep, inside the task that runs under `stop`.
  [[nodiscard]] static bool is_inside(const ThreadContext& context, const StopState& stop) noexcept {
    const TaskFrame* frame = context.frame;
    while (frame != nullptr && frame->stop_ != &stop) frame = frame->outer_;
    return frame != nullptr;
  }

 private:
  ThreadContext& context_;
  const TaskFrame* outer_;
  const StopState* stop_;
  StopState* outer_stop_;
  Binding* outer_bindings_;
  bool had_cancellable_calls_;
};

}  // namespace bobbin::detail
