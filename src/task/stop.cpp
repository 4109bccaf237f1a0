#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/task/stop.hpp>

#include "task/thread_context.hpp"

namespace bobbin {

CancellableCalls::CancellableCalls() noexcept
    : was_inside_(std::exchange(detail::current_context().has_cancellable_calls, true)) {}

CancellableCalls::~CancellableCalls() { detail::current_context().has_cancellable_calls = was_inside_; }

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
