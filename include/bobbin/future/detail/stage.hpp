#pragma once

#include <cstdint>
#include <exception>

#include <bobbin/future/detail/node.hpp>
#include <bobbin/task/detail/bindings.hpp>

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

  /// For invoke(): names the inner future, whose outcome this node will take. Throws if that is empty. Returns true if
  /// the function must not be destroyed yet: see keep_while_running().
  [[nodiscard]] bool follow(NodePtr inner);

  Continuation* resume() noexcept override;
  void begin_cancel(Visitor cancel_input, PendingTokens& tokens) noexcept final;

  [[nodiscard]] bool will_call() const noexcept;

  /// Calls the function under `stop`, or passes the source's outcome on. kPending means that await_inner() is next.
  [[nodiscard]] Outcome compute(ThreadContext& context, StopState* stop) noexcept;
  [[nodiscard]] Continuation* await_inner() noexcept;
  void forget_function() noexcept;

  Node* source_ = nullptr;
  StopState stop_;
  CapturedBindings bindings_{nullptr};
  StageKind kind_;
  bool is_following_ = false;    // it has been attached to the inner future
  bool borrows_source_ = false;  // its value may refer to the source's, so it keeps the source

 private:
  static constexpr Word kHasInner = kOwnFlag;
  static constexpr Word kSourceReleased = kOwnFlag << 1;

  void visit_inputs(Visitor visit) noexcept final;
  [[nodiscard]] StopState* stop_state() noexcept final { return &stop_; }
  [[gnu::noinline]] void run_at_once() noexcept;
  [[nodiscard]] inline Outcome call(ThreadContext& context, StopState* stop) noexcept;
  [[gnu::noinline]] [[nodiscard]] Outcome cancel_after_cut(Outcome outcome) noexcept;
  [[nodiscard]] Outcome pass_observed(Outcome action) noexcept;
  [[nodiscard]] inline Continuation* settle(Outcome outcome, Node* input) noexcept;

  bool keeps_callers_stop_ = false;
  Node* inner_ = nullptr;
};

}  // namespace bobbin::detail
