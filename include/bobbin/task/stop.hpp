#pragma once

#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <bobbin/task/detail/stop_scope.hpp>
#include <bobbin/task/detail/stop_state.hpp>

namespace bobbin {

/// While it lives, the calling thread behaves as if its task had not been asked to stop: for clean-up that has to wait.
/// The request is kept, and takes effect again afterwards. with_timeout() and with_stop_token() work inside a shield.
class StopShield {
 public:
  [[nodiscard]] StopShield() noexcept : binding_(nullptr) {}

 private:
  detail::StopBinding binding_;
};

/// While it lives, a stop makes any call that bobbin::hooks can end fail with ECANCELED, and resets no connection. It
/// is for your own POSIX code, which expects that error. It covers the calling task, with what that passes to
/// offload(), fork() and parallel_for(), and no other task or stage.
class CancellableCalls {
 public:
  [[nodiscard]] CancellableCalls() noexcept;
  ~CancellableCalls();
  CancellableCalls(const CancellableCalls&) = delete;
  CancellableCalls& operator=(const CancellableCalls&) = delete;

 private:
  bool was_inside_;
};

namespace detail {

/// A stop state that also stops with the calling task and with a token.
class TokenScope {
 public:
  explicit TokenScope(std::stop_token token);
  ~TokenScope();
  TokenScope(const TokenScope&) = delete;
  TokenScope& operator=(const TokenScope&) = delete;

  const StopScope* operator->() const noexcept { return &scope_; }

 private:
  struct Shared;  // on the heap: other threads use it while the stack may be compacted

  std::unique_ptr<Shared> shared_;
  StopScope scope_;
};

}  // namespace detail

/// Runs `body` on this thread with one more reason to stop, which ends with it: once `token` fires, the body's waits
/// throw Cancelled, which passes on to the caller. So does a Cancelled in place of any result or exception, once the
/// stop has cut a call in a library. Calls nest.
template <class F>
std::invoke_result_t<F> with_stop_token(std::stop_token token, F&& body) {
  const detail::TokenScope scope(std::move(token));
  return scope->run(std::forward<F>(body));
}

}  // namespace bobbin
