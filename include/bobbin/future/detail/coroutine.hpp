#pragma once

#include <coroutine>
#include <type_traits>
#include <utility>

#include <bobbin/future/detail/stage_for.hpp>

namespace bobbin {

template <class T>
class Future;

namespace detail {

/// A node whose producer is a coroutine. Its input is whichever future that awaits at the moment.
class CoroutineNode : public Node {
 public:
  /// Runs the coroutine until it first suspends, under its caller's stop state.
  void start(std::coroutine_handle<> coroutine) noexcept;

  /// Makes `awaited` the input, until unwatch(). Returns false if this node has been cancelled.
  [[nodiscard]] bool watch(Node& awaited) noexcept;
  void unwatch() noexcept;

  /// Resumes the coroutine under this node's stop state and scoped values.
  void drive(std::coroutine_handle<> coroutine) noexcept;

  /// Notes the exception in flight as the outcome.
  void fail() noexcept;

  /// Publishes the outcome, once the coroutine's frame is gone, and gives up the producer's reference.
  void finish() noexcept;

 protected:
  CoroutineNode() noexcept : Node(1) {}

 private:
  void begin_cancel(Visitor cancel_input, PendingTokens& tokens) noexcept final;
  void visit_inputs(Visitor visit) noexcept final;
  [[nodiscard]] bool keep_while_running(Stage& owner) noexcept final;
  [[nodiscard]] bool has_been_cut() noexcept;
  [[nodiscard]] NodePtr take_owning_stage() noexcept;
  [[nodiscard]] StopState* stop_state() noexcept final { return &stop_; }

  StopState stop_;
  CapturedBindings bindings_;
  Outcome outcome_{FutureState::kSucceeded};
  Node* stopped_input_ = nullptr;  // counted; written by the canceller before it publishes
  Lock lock_;
  Node* awaited_ BOBBIN_GUARDED_BY(lock_) = nullptr;
  NodePtr owning_stage_ BOBBIN_GUARDED_BY(lock_);
  CutWatch first_part_ BOBBIN_GUARDED_BY(lock_){nullptr};  // only while start() keeps the caller's stop state alive
  bool has_ended_ BOBBIN_GUARDED_BY(lock_) = false;
};

template <class T>
class CoroutineFor final : public WithValue<CoroutineNode, T> {
 public:
  using WithValue<CoroutineNode, T>::store;
};

class CoroutinePromiseBase : Immovable {
 public:
  struct Start {
    [[nodiscard]] bool await_ready() const noexcept { return current_stop_state() == nullptr; }
    void await_suspend(std::coroutine_handle<> coroutine) const noexcept { node->start(coroutine); }
    void await_resume() const noexcept {}

    CoroutineNode* node;
  };

  struct Finish : std::suspend_always {
    void await_suspend(std::coroutine_handle<> coroutine) const noexcept {
      CoroutineNode* finished = node;  // this awaiter goes with the frame
      coroutine.destroy();
      finished->finish();
    }

    CoroutineNode* node;
  };

  [[nodiscard]] Start initial_suspend() const noexcept { return {node_}; }
  [[nodiscard]] Finish final_suspend() const noexcept { return {{}, node_}; }
  void unhandled_exception() const noexcept { node_->fail(); }
  [[nodiscard]] CoroutineNode& node() const noexcept { return *node_; }

 protected:
  explicit CoroutinePromiseBase(CoroutineNode* node) noexcept : node_(node) {}

 private:
  CoroutineNode* node_;
};

template <class T>
class CoroutinePromiseFor : public CoroutinePromiseBase {
 public:
  CoroutinePromiseFor() : CoroutinePromiseBase(new CoroutineFor<T>) {}
  [[nodiscard]] Future<T> get_return_object() const noexcept { return Future<T>(node().share()); }

 protected:
  template <class Make>
  void store(Make make) const {
    static_cast<CoroutineFor<T>&>(node()).store(make);
  }
};

template <class T>
class CoroutinePromise : public CoroutinePromiseFor<T> {
 public:
  CoroutinePromise() = default;

  template <class U = T>
  void return_value(U&& value) const {
    this->store([&]() -> T { return std::forward<U>(value); });
  }
};

template <>
class CoroutinePromise<void> : public CoroutinePromiseFor<void> {
 public:
  CoroutinePromise() = default;

  void return_void() const {
    store([] {});
  }
};

/// Resumes a coroutine, of any type, as the consumer of a node.
class NodeAwaiter : public Continuation {
 public:
  /// Whether the source is a job of the coroutine's own, which only serves to move it to an executor.
  enum class Source : bool { kFuture, kOwnJob };

  explicit NodeAwaiter(NodePtr source, Source kind = Source::kFuture) noexcept
      : source_(std::move(source)), kind_(kind) {}

  [[nodiscard]] bool await_ready() const noexcept { return source_->is_readable(); }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> coroutine) noexcept {
    if constexpr (std::is_base_of_v<CoroutinePromiseBase, Promise>) owner_ = &coroutine.promise().node();
    return suspend(coroutine);
  }

 protected:
  ~NodeAwaiter() = default;

  /// For await_resume(). Throws unless the source has a value.
  [[nodiscard]] Node& succeeded();

 private:
  [[nodiscard]] bool suspend(std::coroutine_handle<> coroutine) noexcept;
  Continuation* resume() noexcept final;

  NodePtr source_;
  Source kind_;
  std::coroutine_handle<> coroutine_;
  CoroutineNode* owner_ = nullptr;      // null for a coroutine of the program's own type
  CapturedBindings bindings_{nullptr};  // of such a coroutine, while it is suspended
};

template <class T>
class FutureAwaiter final : public NodeAwaiter {
 public:
  using NodeAwaiter::NodeAwaiter;

  T await_resume() { return take_settled<T>(succeeded()); }
};

}  // namespace detail
}  // namespace bobbin
