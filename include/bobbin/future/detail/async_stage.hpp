#pragma once

#include <exception>
#include <optional>

#include <bobbin/future/detail/stage.hpp>
#include <bobbin/task/executor.hpp>

namespace bobbin::detail {

/// Observes how a task ends, without consuming its future. Both calls come once, from one thread, under no internal
/// lock, whether the task is run, dropped or cancelled.
class TaskWatcher {
 public:
  /// The body has been left or will never run, and the future's state() is final. Its stages have yet to run.
  virtual void on_outcome(JobEnd& end) noexcept = 0;

  /// Nothing more will run for the task. The watcher is not touched again.
  virtual void on_finished() noexcept = 0;

 protected:
  ~TaskWatcher() = default;
};

/// A stage that is also the job that calls its function. A submitted task is one without a source.
class AsyncStage : public Stage {
 public:
  [[nodiscard]] Node* start(Node* source, Executor&& executor) noexcept;

  /// Makes it a task. The consumer's reference stays with the caller.
  [[nodiscard]] Job start_task(TaskWatcher* watcher) noexcept;

  void survive_failures() noexcept { kind_ = StageKind::kRepeatAlways; }

 protected:
  explicit AsyncStage(StageKind kind) noexcept;
  ~AsyncStage() override;

 private:
  // Owns the producer's reference.
  class StageJob final : public JobNode {
   public:
    explicit StageJob(AsyncStage& stage) noexcept : JobNode(stage.stop_, Cancellable::kYes), stage_(stage) {}

    bool perform(BeforeSettling before_settling) noexcept override;
    void abandon(const std::exception_ptr& error, IfUnread if_unread) noexcept override;
    void release() noexcept override;
    [[nodiscard]] const void* future() const noexcept override { return static_cast<const Node*>(&stage_); }

    using JobNode::put_back;
    using JobNode::take_to_cancel;
    using JobNode::Takeover;

   private:
    AsyncStage& stage_;
  };

  Continuation* resume() noexcept final;
  void finish_cancel() noexcept final;
  [[nodiscard]] bool repeat(BeforeSettling before_settling) noexcept;
  void finish_job(Outcome outcome, BeforeSettling before_settling) noexcept;
  void run_stages(Continuation* first) noexcept;

  StageJob job_{*this};
  std::optional<Executor> executor_;
  TaskWatcher* watcher_ = nullptr;
  bool is_job_finished_ = false;  // by the job's owner, who then has to call on_finished() too
};

}  // namespace bobbin::detail
