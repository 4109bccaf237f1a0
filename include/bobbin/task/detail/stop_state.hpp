#pragma once

#include <atomic>
#include <cstdint>
#include <stop_token>
#include <utility>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/errors.hpp>
#include <bobbin/base/time.hpp>

// Stop states form trees: a state that listens to another is stopped with it. A request goes down the tree under the
// states' locks, parent first, and wakes the threads that wait under them. That runs no user code. The callbacks of
// std::stop_tokens are user code, so the request only collects those tokens, and fires them once it holds no lock.

namespace bobbin::detail {

class StopState;
class TokenBridge;

/// The tokens that a request has collected. The destructor fires them, so it runs under no internal lock.
class PendingTokens {
 public:
  PendingTokens() noexcept = default;
  PendingTokens(PendingTokens&& other) noexcept : first_(std::exchange(other.first_, nullptr)) {}
  PendingTokens& operator=(PendingTokens&& other) noexcept {
    std::swap(first_, other.first_);
    return *this;
  }
  ~PendingTokens() {
    if (first_ != nullptr) fire();
  }

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

 private:
  friend class StopState;
  void fire() noexcept;

  TokenBridge* first_ = nullptr;
};

/// Is notified when one StopState is stopped. One thread at a time attaches and detaches it.
class StopListener : public ListNode<StopListener> {
 public:
  StopListener(const StopListener&) = delete;
  StopListener& operator=(const StopListener&) = delete;

  /// Listens to `source` from now on, instead of any other. If that has been stopped, on_stop() runs at once.
  void listen_to(StopState& source) noexcept;

  /// After this, on_stop() is not running and will not run. Needed before the listener or its source is destroyed.
  void stop_listening() noexcept {
    if (source_ != nullptr) detach();
  }

  [[nodiscard]] bool listens_to(const StopState* source) const noexcept { return source_ == source; }

  /// For the source to call, under its lock. A listener that attaches during a request may be called twice.
  virtual void on_stop(StopCause cause, PendingTokens& tokens) noexcept = 0;

  /// Likewise, when the source's deadline is brought forward.
  virtual void on_limit(Deadline /*deadline*/) noexcept {}

 protected:
  constexpr StopListener() noexcept = default;
  ~StopListener() = default;

 private:
  void detach() noexcept;

  StopState* source_ = nullptr;
};

/// Whether a task has been asked to stop. The request is sticky. Thread-safe.
class StopState : Immovable {
 public:
  StopState() noexcept = default;
  ~StopState() {
    if (bridge_.load(std::memory_order_relaxed) != nullptr) release_bridge();
  }

  [[nodiscard]] bool stop_requested() const noexcept {
    // Acquire pairs with notify_listeners() and token(): the task sees what the requester wrote before it asked.
    return stopped_.load(std::memory_order_acquire) ||
           (bridge_.load(std::memory_order_acquire) != nullptr && token_has_fired());
  }

  /// Returns whether this was the first request.
  bool request_stop(StopCause cause) noexcept {
    PendingTokens tokens;
    return request_stop(cause, tokens);
  }

  /// The same, for a caller that holds an internal lock.
  bool request_stop(StopCause cause, PendingTokens& tokens) noexcept;

  /// The cause of the first request. Relaxed: the caller has seen stop_requested(), whose acquire carries it.
  [[nodiscard]] StopCause cause() const noexcept { return cause_.load(std::memory_order_relaxed); }

  /// A token that agrees with stop_requested() at every moment. The first call allocates.
  [[nodiscard]] std::stop_token token();

  /// The earliest deadline at which a timer will request a stop. The state has no timer of its own.
  [[nodiscard]] Deadline deadline() const noexcept { return deadline_.load(std::memory_order_relaxed); }

  /// Brings deadline() forward to `deadline`, here and in the states that follow this one.
  void limit(Deadline deadline) noexcept {
    if (deadline < this->deadline()) bring_forward(deadline);
  }

  /// Notes that the stop has cut a call: made a call of libc fail, or reset its connection. Code that knows nothing of
  /// stops may turn that into any result or exception, so neither can be the outcome any more.
  /// Relaxed: whoever decides the outcome has made the call, or has joined the thread that did.
  void note_cut() noexcept {
    std::uint8_t seen = cuts();
    while (seen != kMostCuts &&
           !cuts_.compare_exchange_weak(seen, static_cast<std::uint8_t>(seen + 1), std::memory_order_relaxed)) {
    }
  }
  [[nodiscard]] bool has_cut() const noexcept { return cuts() != 0; }

  /// Whether has_cut(), or the state that this one follows was already after a cut when they were linked.
  [[nodiscard]] bool is_after_cut() const noexcept { return follows_cut_ || has_cut(); }

  /// For work that ran under this state inside another task. If that task was stopped too, the cut also counts for it.
  void pass_cut_to(StopState* outer) const noexcept {
    if (has_cut() && outer != nullptr && outer->stop_requested()) outer->note_cut();
  }

  /// For a dump, which cannot keep the state alive: where it holds the real time of the first request, or kNever.
  [[nodiscard]] static std::uintptr_t address_of_request_time(std::uintptr_t state) noexcept;

 private:
  friend class CutWatch;
  friend class StopLink;
  friend class StopListener;
  friend class TokenBridge;

  static constexpr std::uint8_t kMostCuts = UINT8_MAX;  // the count saturates, and then every CutWatch reports a cut

  [[nodiscard]] std::uint8_t cuts() const noexcept { return cuts_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_cut_since(std::uint8_t before) const noexcept {
    const std::uint8_t count = cuts();
    return count != before || count == kMostCuts;
  }
  void notify_listeners(PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
  void bring_forward(Deadline deadline) noexcept;
  [[nodiscard]] bool token_has_fired() const noexcept;
  void release_bridge() noexcept;

  Lock lock_;
  std::atomic<bool> stopped_{false};  // with a token, set only once that has fired
  std::atomic<StopCause> cause_{StopCause::kRequested};
  std::atomic<std::uint8_t> cuts_{0};
  bool follows_cut_ = false;  // written before anything runs under it
  Deadline requested_at_ BOBBIN_GUARDED_BY(lock_) = kNever;
  std::atomic<Deadline> deadline_{kNever};
  IntrusiveList<StopListener> listeners_ BOBBIN_GUARDED_BY(lock_);
  std::atomic<TokenBridge*> bridge_{nullptr};
};

/// Tells whether a stop has cut a call since this was made, for code that may run under its caller's stop state.
class CutWatch {
 public:
  /// `state` may be null.
  explicit CutWatch(const StopState* state) noexcept : state_(state), before_(state != nullptr ? state->cuts() : 0) {}

  [[nodiscard]] bool has_cut() const noexcept { return state_ != nullptr && state_->has_cut_since(before_); }

  /// Once has_cut().
  [[nodiscard]] StopCause cause() const noexcept { return state_->cause(); }

 private:
  const StopState* state_;
  std::uint8_t before_;
};

/// Passes a stop on to `child`.
class StopLink final : public StopListener {
 public:
  explicit StopLink(StopState& child) noexcept : child_(child) {}
  ~StopLink() { stop_listening(); }

  /// Makes the child stop with the calling task and share its deadline, if that task can be stopped.
  void follow_current_task() noexcept;

 private:
  void on_stop(StopCause cause, PendingTokens& tokens) noexcept override { child_.request_stop(cause, tokens); }
  void on_limit(Deadline deadline) noexcept override { child_.limit(deadline); }

  StopState& child_;
};

/// While it lives, `state` is what stops the calling thread's waits. Null means that nothing does.
class [[nodiscard]] StopBinding : Immovable {
 public:
  explicit StopBinding(StopState* state) noexcept;
  ~StopBinding();

 private:
  StopState* outer_;
};

/// What stops the calling thread's waits now; null if nothing does.
[[nodiscard]] StopState* current_stop_state() noexcept;

/// Whether a stop has cut a call of the calling task.
[[nodiscard]] inline bool has_cut_current_task() noexcept {
  const StopState* state = current_stop_state();
  return state != nullptr && state->has_cut();
}

}  // namespace bobbin::detail
