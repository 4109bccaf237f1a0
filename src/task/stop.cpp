#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/task/stop.hpp>

#include "task/thread_context.hpp"

namespace bobbin {

CancellableCalls::CancellableCalls() noexcept
    : outer_(std::exchange(detail::current_context().cancellable_task, detail::current_context().task())) {}

CancellableCalls::~CancellableCalls() { detail::current_context().cancellable_task = outer_; }

namespace detail {

struct TokenScope::Shared : BlockAllocated {
  struct RequestStop {
    StopState* state;
    void operator()() const noexcept { state->request_stop(StopCause::kRequested); }
  };

  explicit Shared(std::stop_token token) : callback(std::move(token), RequestStop{&state}) {
    link.follow_current_task();
  }

  StopState state;
  StopLink link{state};
  std::stop_callback<RequestStop> callback;
};

TokenScope::TokenScope(std::stop_token token)
    : shared_(std::make_unique<Shared>(std::move(token))), scope_(shared_->state, StopScope::Trigger::kToken) {}

TokenScope::~TokenScope() = default;

}  // namespace detail
}  // namespace bobbin
