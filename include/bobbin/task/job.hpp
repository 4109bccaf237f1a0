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

class Job;

namespace detail {

// How bobbin's own executors get at a job; detail/job_node.hpp shows their use.
[[nodiscard]] inline Job job_owning(JobNode* node) noexcept;
[[nodiscard]] inline JobNode& node_of(const Job& job) noexcept;
inline JobNode* release_node(Job& job) noexcept;

}  // namespace detail

/// A task on its way to a thread. It is either run or dropped, once. Both settle its future, if it has one.
/// Move-only. Any thread may use it, one at a time.
class Job {
 public:
  Job() noexcept = default;
  Job(Job&& other) noexcept : node_(detail::release_node(other)) {}
  Job& operator=(Job&& other) noexcept {
    const Job previous = detail::job_owning(std::exchange(node_, detail::release_node(other)));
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

 private:
  friend Job detail::job_owning(detail::JobNode* node) noexcept;
  friend detail::JobNode& detail::node_of(const Job& job) noexcept;
  friend detail::JobNode* detail::release_node(Job& job) noexcept;

  explicit Job(detail::JobNode* node) noexcept : node_(node) {}

  void drop(const std::exception_ptr& why, detail::IfUnread if_unread) noexcept;
  void reset() noexcept;

  detail::JobNode* node_ = nullptr;
};

namespace detail {

inline Job job_owning(JobNode* node) noexcept { return Job(node); }
inline JobNode& node_of(const Job& job) noexcept { return *job.node_; }
inline JobNode* release_node(Job& job) noexcept { return std::exchange(job.node_, nullptr); }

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
    return job_owning(new FunctionJob<std::decay_t<F>>(std::in_place, std::forward<F>(function)));
  } else {
    static_assert(std::is_invocable_v<std::decay_t<F>>, "execute: expected a callable that takes no arguments");
    return {};
  }
}

}  // namespace detail
}  // namespace bobbin
