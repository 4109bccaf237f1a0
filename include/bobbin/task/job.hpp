#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/task/detail/bindings.hpp>
#include <bobbin/task/detail/job_node.hpp>

namespace bobbin {

/// A task on its way to a thread. It is run or dropped, once, and either settles its future, if it has one.
/// Move-only. Any thread may use it, one at a time.
class Job {
 public:
  Job() noexcept = default;
  Job(Job&& other) noexcept : node_(other.release()) {}
  Job& operator=(Job&& other) noexcept {
    Job previous(std::exchange(node_, other.release()));
    return *this;
  }

  /// Cancels the future of a job that has not run.
  ~Job() {
    if (node_ != nullptr) reset();
  }

  /// Runs the task here, with the scoped values of whoever submitted it, and leaves the job empty. Cancelling its
  /// future stops it, and so does stopping the caller. Its failure goes to its future, or else to the uncaught handler.
  /// Does nothing if the job is empty or has been cancelled.
  void operator()() noexcept;

  /// Drops the task on purpose, and leaves the job empty. Its future fails with `why`, usually a Rejected, which does
  /// not go to the uncaught handler if nobody reads it.
  void reject(const std::exception_ptr& why) noexcept { drop(why, detail::IfUnread::kKeepQuiet); }

  /// reject(), for a task that is lost by accident: if nobody reads `why`, the uncaught handler gets it.
  void fail(const std::exception_ptr& why) noexcept { drop(why, detail::IfUnread::kReport); }

  explicit operator bool() const noexcept { return node_ != nullptr; }

  // The rest is for bobbin's own executors; detail/job_node.hpp shows its use.

  explicit Job(detail::JobNode* node) noexcept : node_(node) {}
  [[nodiscard]] detail::JobNode& node() const noexcept { return *node_; }
  [[nodiscard]] detail::JobNode* release() noexcept { return std::exchange(node_, nullptr); }

  /// operator(), except that the node lives on until the Job is destroyed. `before_settling` is called exactly once,
  /// for a cancelled job too: after the body's captures are destroyed, and before anyone can see the future succeed or
  /// fail. It must not wait or throw. Returns true if the job is periodic and is to be queued again. To keep a stop of
  /// the calling task from the job, call it inside a StopShield.
  bool run(detail::BeforeSettling before_settling) noexcept;

  /// reject() or fail(), except that the node lives on until the Job is destroyed.
  void abandon(const std::exception_ptr& why, detail::IfUnread if_unread) noexcept;

 private:
  void drop(const std::exception_ptr& why, detail::IfUnread if_unread) noexcept;
  void reset() noexcept;

  detail::JobNode* node_ = nullptr;
};

namespace detail {

/// A job without a future.
class PlainJob : public JobNode, public BlockAllocated {
 public:
  bool perform(BeforeSettling before_settling) noexcept final;
  void abandon(const std::exception_ptr& error, IfUnread if_unread) noexcept final;
  void release() noexcept final;

 protected:
  PlainJob() noexcept;
  virtual ~PlainJob() = default;

 private:
  /// Calls the function and then destroys it, unless it throws.
  virtual void invoke() = 0;
  virtual void destroy_function() noexcept = 0;

  StopState own_stop_;
  CapturedBindings bindings_;
};

template <class F>
class FunctionJob final : public PlainJob {
 public:
  template <class From>
  FunctionJob(std::in_place_t tag_type, From&& function) : function_(tag_type, std::forward<From>(function)) {}

 private:
  void invoke() override {
    static_cast<void>(std::invoke(std::move(*function_)));
    function_.reset();
  }
  void destroy_function() noexcept override { function_.reset(); }

  std::optional<F> function_;
};

/// The job for execute(): `function` with the caller's scoped values. A Job is passed through.
template <class F>
Job make_job(F&& function) {
  if constexpr (std::is_same_v<F, Job>) {
    return std::forward<F>(function);
  } else if constexpr (std::is_invocable_v<std::decay_t<F>>) {
    return Job(new FunctionJob<std::decay_t<F>>(std::in_place, std::forward<F>(function)));
  } else {
    static_assert(std::is_invocable_v<std::decay_t<F>>, "execute: expected a callable that takes no arguments");
    return {};
  }
}

}  // namespace detail
}  // namespace bobbin
