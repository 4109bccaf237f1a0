#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/future/supply_async.hpp>
#include <bobbin/park/detail/completion.hpp>

namespace bobbin {
namespace detail {

class StealingCore;
class StealingWorker;
struct ThreadContext;

/// All that a pool knows of a forked task.
class ForkNode : public ListNode<ForkNode>, Immovable {
 public:
  /// Runs it with its forker's stop state and scoped values, and wakes the joiner. The caller must have dequeued it.
  void perform() noexcept;

  [[nodiscard]] bool is_done() const noexcept { return done_.is_set(); }

  /// The worker that stole it, which its joiner helps. The release store publishes that worker's fields to the joiner.
  std::atomic<StealingWorker*> thief{nullptr};

 protected:
  ForkNode() noexcept = default;
  ~ForkNode() = default;

  void offer();

  /// Returns true if the caller must call the function itself. Otherwise perform() has finished, on some thread.
  [[nodiscard]] bool reclaim() noexcept;

  /// For the destructor of a task that has not been joined.
  void join_unread() noexcept;

  [[noreturn]] static void throw_joined();

  /// Calls the function and keeps the result.
  virtual void compute() = 0;

  std::exception_ptr error_;

 private:
  void offer_slowly();
  inline void inherit(const ThreadContext& context) noexcept;
  inline void push_on(StealingWorker& forker);
  void share();
  [[nodiscard]] bool reclaim_slowly(ForkNode* newest) noexcept;

  StealingCore* shared_with_ = nullptr;  // null if it went into its forker's deque
  StopState* stop_ = nullptr;
  Binding* bindings_ = nullptr;
  Completion done_;
  bool has_cancellable_calls_ = false;
};

}  // namespace detail

/// A call that another thread may run. It lives on the stack of the thread that forked it, which alone may join it.
/// It must not outlive the with_timeout(), with_stop_token() or ScopedValue::where() in which it was forked.
template <class F>
class [[nodiscard]] ForkedTask final : detail::ForkNode {
 public:
  using Value = detail::TaskValue<F>;

  explicit ForkedTask(F function) : function_(std::move(function)) { offer(); }

  /// Joins. A failure then goes to the uncaught handler.
  ~ForkedTask() {
    if (!is_joined_) join_unread();
  }

  /// Returns what the function returns, or rethrows its exception. Runs it here if nobody has begun it; otherwise helps
  /// the thread that has, or waits. It ignores a stop request. Throws std::logic_error the second time.
  Value join() {
    if (std::exchange(is_joined_, true)) throw_joined();
    if (reclaim()) return std::invoke(std::move(function_));
    if (error_) std::rethrow_exception(error_);
    if constexpr (!std::is_void_v<Value>) return static_cast<Value&&>(result_->value);
  }

 private:
  void compute() override {
    result_.emplace(std::in_place, [this]() -> Value { return std::invoke(std::move(function_)); });
  }

  F function_;
  std::optional<detail::Box<Value>> result_;
  bool is_joined_ = false;
};

/// Lets another worker call `function`: one of the caller's own pool if that is a WorkStealingPool, and otherwise of
/// the common pool. Allocates nothing. The function shares the caller's stop state and scoped values, and may borrow
/// any variable that was declared before the returned ForkedTask.
template <class F>
ForkedTask<F> fork(F function) {
  static_assert(std::is_invocable_v<F>, "fork: expected a callable that takes no arguments");
  return ForkedTask<F>(std::move(function));
}

}  // namespace bobbin
