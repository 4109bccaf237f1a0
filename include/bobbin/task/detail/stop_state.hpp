#pragma once

#include <atomic>
#include <stop_token>
#include <utility>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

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

/// Hears when one StopState is stopped. One thread at a time attaches and detaches it.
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
  virtual void on_stop(PendingTokens& tokens) noexcept = 0;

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
    // Acquire pairs with announce() and token(): the task sees what the requester wrote before it asked.
    return stopped_.load(std::memory_order_acquire) ||
           (bridge_.load(std::memory_order_acquire) != nullptr && token_has_fired());
  }

  /// Returns whether this was the first request.
  bool request_stop() noexcept {
    PendingTokens tokens;
    return request_stop(tokens);
  }

  /// The same, for a caller that holds an internal lock.
  bool request_stop(PendingTokens& tokens) noexcept;

  /// A token that agrees with stop_requested() at every moment. The first call allocates.
  [[nodiscard]] std::stop_token token();

 private:
  friend class StopListener;
  friend class TokenBridge;

  void announce(PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool token_has_fired() const noexcept;
  void release_bridge() noexcept;

  Lock lock_;
  bool requested_ BOBBIN_GUARDED_BY(lock_) = false;
  std::atomic<bool> stopped_{false};  // trails `requested_` while a token waits to be fired
  IntrusiveList<StopListener> listeners_ BOBBIN_GUARDED_BY(lock_);
  std::atomic<TokenBridge*> bridge_{nullptr};
};

/// Passes a stop on to `child`.
class StopLink final : public StopListener {
 public:
  explicit StopLink(StopState& child) noexcept : child_(child) {}
  ~StopLink() { stop_listening(); }

  /// Has the child stop with the task that the calling thread is running, if it can be stopped.
  void follow_current_task() noexcept;

 private:
  void on_stop(PendingTokens& tokens) noexcept override { child_.request_stop(tokens); }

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

}  // namespace bobbin::detail
