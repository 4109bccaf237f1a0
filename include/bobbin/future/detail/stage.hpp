#pragma once

#include <cstdint>
#include <optional>

#include <bobbin/future/detail/node.hpp>
#include <bobbin/task/detail/bindings.hpp>
#include <bobbin/task/executor.hpp>

namespace bobbin::detail {

struct ThreadContext;

/// When a stage calls its function, and what becomes of the result. When it does not call, the source's outcome passes.
enum class StageKind : std::uint8_t {
  kApply,           // on success; the result is the value
  kCompose,         // on success; the result is a future to follow
  kRecover,         // otherwise; the result is the value
  kRecoverCompose,  // otherwise; the result is a future to follow
  kHandle,          // on any outcome; the result is the value
  kObserve,         // on any outcome, even once cancelled; the source's outcome passes
  kRepeat,          // again and again, with no source, until it fails
  kRepeatAlways,    // the same, whether or not it fails
};

/// A node whose producer is a function, called by the thread that settles its source.
class Stage : public Node, protected Continuation {
 public:
  /// Attaches it to `source`. Returns the consumer's reference.
  [[nodiscard]] Node* start(Node* source) noexcept;

  virtual void destroy_function() noexcept = 0;

 protected:
  explicit Stage(StageKind kind, Word flags = 0) noexcept : Node(2, flags), kind_(kind) {}
  ~Stage() override = default;

  /// Calls the function, stores its result, and destroys it unless it throws or is to repeat.
  virtual void invoke() = 0;

  /// For invoke(): names the future to follow. Throws if there is none. Returns whether that is a coroutine, which may
  /// be the function itself and still use its captures. The coroutine then destroys the function.
  [[nodiscard]] bool follow(NodePtr inner);

  Continuation* resume() noexcept override;
  void interrupt(Visitor cancel_input, PendingTokens& tokens) noexcept final;

  [[nodiscard]] bool will_call() const noexcept;
  [[nodiscard]] Verdict compute(ThreadContext& context, StopState* stop) noexcept;
  [[nodiscard]] Continuation* await_inner() noexcept;
  void forget_function() noexcept;

  Node* source_ = nullptr;
  StopState stop_;
  CapturedBindings bindings_{nullptr};
  StageKind kind_;
  bool is_following_ = false;
  bool borrows_source_ = false;  // its value is a reference, perhaps into the source's

 private:
  static constexpr Word kHasInner = kOwnFlag;
  static constexpr Word kSourceReleased = kOwnFlag << 1;

  void visit_inputs(Visitor visit) noexcept final;
  [[nodiscard]] const StopState* body() const noexcept final { return &stop_; }
  [[gnu::noinline]] void run_at_once() noexcept;
  [[nodiscard]] inline Verdict call(ThreadContext& context, StopState* stop) noexcept;
  [[gnu::noinline]] [[nodiscard]] Verdict fail_with(std::exception_ptr error) noexcept;
  [[nodiscard]] Verdict pass_observed(Verdict action) noexcept;
  [[nodiscard]] inline Continuation* settle(Verdict verdict, Node* input) noexcept;

  bool keeps_callers_stop_ = false;
  Node* inner_ = nullptr;
};

/// Hears how a task ends, without consuming its future. Both calls come once, from one thread, under no internal lock,
/// whether the task is run, dropped or cancelled.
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
    using JobNode::Recall;
    using JobNode::recall;

   private:
    AsyncStage& stage_;
  };

  Continuation* resume() noexcept final;
  void after_interrupt() noexcept final;
  [[nodiscard]] bool repeat(BeforeSettling before_settling) noexcept;
  void conclude(Verdict verdict, BeforeSettling before_settling) noexcept;
  void run_stages(Continuation* first) noexcept;

  StageJob job_{*this};
  std::optional<Executor> executor_;
  TaskWatcher* watcher_ = nullptr;
  bool is_concluded_ = false;  // by the job's owner, who then also owes the watcher on_finished()
};

}  // namespace bobbin::detail
