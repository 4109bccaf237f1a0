#pragma once

#include <memory>
#include <new>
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
        outer_bindings_(std::exchange(context.bindings, bindings)) {}

  ~TaskFrame() {
    context_.restore_stop(outer_stop_);
    context_.bindings = outer_bindings_;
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
};

/// While it lives, `child` stops with `parent`, which may be null.
class [[nodiscard]] StopFollower : Immovable {
 public:
  StopFollower(StopState& child, StopState* parent) noexcept {
    if (parent != nullptr) connect(child, *parent);
  }

  ~StopFollower() {
    if (link_ != nullptr) disconnect();
  }

 private:
  struct Link final : BlockAllocated {  // what other threads touch stays off the stack
    explicit Link(StopState& child) noexcept : link(child) {}
    StopLink link;
  };

  [[gnu::noinline]] void connect(StopState& child, StopState& parent) noexcept {
    try {
      link_ = new Link(child);
    } catch (const std::bad_alloc&) {
      current_context().has_lent_stack = true;
      link_ = ::new (&spare) Link(child);
    }
    link_->link.listen_to(parent);
  }

  [[gnu::noinline]] void disconnect() noexcept { link_ == &spare ? std::destroy_at(link_) : delete link_; }

  Link* link_ = nullptr;
  union {
    Link spare;  // for when there is no memory
  };
};

}  // namespace bobbin::detail
