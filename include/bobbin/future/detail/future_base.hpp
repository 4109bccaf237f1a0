#pragma once

#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/future/detail/node.hpp>
#include <bobbin/future/future_state.hpp>

namespace bobbin::detail {

/// What every Future and SharedFuture can do, whatever its type. Any number of threads may call these at once.
/// On a future that is not valid(), they throw std::logic_error unless they are noexcept.
class FutureBase {
 public:
  /// False for a future that is default-constructed, moved from, or given to a stage.
  [[nodiscard]] bool valid() const noexcept { return node_ != nullptr; }

  [[nodiscard]] FutureState state() const { return node().state(); }

  /// Waits until the future has settled, however that is. A virtual thread parks; any other thread sleeps.
  /// Throws Cancelled if the calling task is asked to stop while it waits, and leaves the future alone.
  void wait() const { node().wait_until(kNever); }

  /// wait(), except that it returns false if time runs out first.
  bool wait_until(Deadline deadline) const { return node().wait_until(deadline); }
  bool wait_for(Duration limit) const { return wait_until(deadline_after(limit)); }

  /// If the future is pending, cancels it and returns true. Everything that it waits for is cancelled first: tasks and
  /// stages that have not begun never will, and those that are running are asked to stop, but are not waited for.
  /// The actions of when_complete() and the callbacks of stop tokens run inside this call.
  bool cancel() const noexcept { return node_ != nullptr && node_->cancel(StopCause::kRequested); }

  /// cancel(), and then waits until the tasks and stages that cancelling this future has stopped, now or earlier, have
  /// left their bodies and destroyed their captures. It ignores a stop request. A task does not wait for itself.
  /// Throws std::bad_alloc if it has no memory to list the stages in, and some of them may then still be unwinding.
  void cancel_and_wait() const;

 protected:
  FutureBase() noexcept = default;
  explicit FutureBase(NodePtr node) noexcept : node_(std::move(node)) {}

  /// The node, for a stage to take.
  [[nodiscard]] NodePtr&& source() {
    if (node_ == nullptr) throw_not_valid();
    return std::move(node_);
  }

  /// Each returns the node once it has a value, and otherwise throws.
  [[nodiscard]] Node& await_value(Deadline deadline) const;
  [[nodiscard]] Node& await_value_or_cancel() const;
  [[nodiscard]] Node& join_value() const { return node().join_value(); }

  [[nodiscard]] Node& node() const {
    if (node_ == nullptr) throw_not_valid();
    return *node_;
  }

 private:
  friend Node& node_of(const FutureBase& future);
  friend NodePtr release_node(FutureBase&& future) noexcept;

  [[noreturn]] static void throw_not_valid();

  NodePtr node_;
};

/// Throws std::logic_error if the future is empty.
[[nodiscard]] inline Node& node_of(const FutureBase& future) { return future.node(); }

/// Leaves the future empty.
[[nodiscard]] inline NodePtr release_node(FutureBase&& future) noexcept { return std::move(future.node_); }

}  // namespace bobbin::detail
