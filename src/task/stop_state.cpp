#include <cstddef>
#include <memory>
#include <optional>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/task/detail/stop_state.hpp>

#include "base/clock.hpp"
#include "task/pin.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {

// Once a state has a token, the token's flag is the state's flag, so no thread can see the two disagree. A request
// fires the token, and the token's last callback, the relay, then notifies the listeners.
class TokenBridge : public BlockAllocated {
 public:
  explicit TokenBridge(StopState& state) : relay_(std::in_place, source_.get_token(), Relay{&state}) {}

  [[nodiscard]] const std::stop_source& source() const noexcept { return source_; }

  // The state and a PendingTokens each hold a reference, since a callback may destroy the state.
  void join_list(TokenBridge*& first) noexcept {
    references_.fetch_add(1, std::memory_order_relaxed);
    next_ = std::exchange(first, this);
  }

  TokenBridge* fire_and_leave_list() noexcept {
    TokenBridge* next = next_;
    source_.request_stop();
    release();
    return next;
  }

  void leave_state() noexcept {
    relay_.reset();  // waits for a relay that runs on another thread
    release();
  }

 private:
  struct Relay {
    StopState* state;

    void operator()() const noexcept {
      PendingTokens tokens;
      const LockGuard guard(state->lock_);
      state->notify_listeners(tokens);
    }
  };

  void release() noexcept {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  std::stop_source source_;
  std::optional<std::stop_callback<Relay>> relay_;
  std::atomic<int> references_{1};
  TokenBridge* next_ = nullptr;
};

void PendingTokens::fire() noexcept {
  // Without the hooks, ~stop_callback blocks its carrier until the callback returns. A callback that left its own
  // carrier might then find none to resume on.
  const Pin pinned("a stop callback");
  while (first_ != nullptr) first_ = first_->fire_and_leave_list();
}

void StopListener::listen_to(StopState& source) noexcept {
  stop_listening();
  PendingTokens tokens;
  const LockGuard guard(source.lock_);
  source_ = &source;
  source.listeners_.push_back(*this);
  if (source.stop_requested()) on_stop(source.cause(), tokens);
}

void StopListener::detach() noexcept {
  StopState& source = *std::exchange(source_, nullptr);
  const LockGuard guard(source.lock_);
  source.listeners_.remove(*this);
}

bool StopState::request_stop(StopCause cause, PendingTokens& tokens) noexcept {
  const LockGuard guard(lock_);
  if (requested_at_ != kNever) return false;
  requested_at_ = real_now();
  cause_.store(cause, std::memory_order_relaxed);
  if (TokenBridge* bridge = bridge_.load(std::memory_order_relaxed)) {
    bridge->join_list(tokens.first_);
  } else {
    notify_listeners(tokens);
  }
  return true;
}

void StopState::notify_listeners(PendingTokens& tokens) noexcept {
  stopped_.store(true, std::memory_order_release);
  for (StopListener& listener : listeners_) listener.on_stop(cause(), tokens);
}

void StopState::bring_forward(Deadline deadline) noexcept {
  const LockGuard guard(lock_);
  if (deadline >= this->deadline()) return;
  deadline_.store(deadline, std::memory_order_relaxed);
  for (StopListener& listener : listeners_) listener.on_limit(deadline);
}

std::uintptr_t StopState::address_of_request_time(std::uintptr_t state) noexcept {
  return state + offsetof(StopState, requested_at_);
}

std::stop_token StopState::token() {
  if (const TokenBridge* bridge = bridge_.load(std::memory_order_acquire)) return bridge->source().get_token();
  auto made = std::make_unique<TokenBridge>(*this);
  {
    const LockGuard guard(lock_);
    if (requested_at_ == kNever && bridge_.load(std::memory_order_relaxed) == nullptr) {
      bridge_.store(made.release(), std::memory_order_release);
    }
    if (const TokenBridge* bridge = bridge_.load(std::memory_order_relaxed)) return bridge->source().get_token();
  }
  std::stop_source stopped;
  stopped.request_stop();
  return stopped.get_token();
}

bool StopState::token_has_fired() const noexcept {
  return bridge_.load(std::memory_order_acquire)->source().stop_requested();
}

void StopState::release_bridge() noexcept { bridge_.load(std::memory_order_relaxed)->leave_state(); }

void StopLink::follow_current_task() noexcept {
  if (StopState* parent = current_stop_state()) {
    child_.follows_cut_ = parent->is_after_cut();
    listen_to(*parent);
    child_.limit(parent->deadline());
  }
}

StopBinding::StopBinding(StopState* state) noexcept : outer_(std::exchange(current_context().stop, state)) {}

StopBinding::~StopBinding() { current_context().restore_stop(outer_); }

StopState* current_stop_state() noexcept { return current_context().stop; }

}  // namespace bobbin::detail
