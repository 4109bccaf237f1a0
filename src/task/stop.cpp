#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/task/stop.hpp>

namespace bobbin::detail {

struct TokenScope::Shared : BlockAllocated {
  struct RequestStop {
    StopState* state;
    void operator()() const noexcept { state->request_stop(); }
  };

  explicit Shared(std::stop_token token) : callback(std::move(token), RequestStop{&state}) {
    link.follow_current_task();
  }

  StopState state;
  StopLink link{state};
  std::stop_callback<RequestStop> callback;
};

TokenScope::TokenScope(std::stop_token token)
    : shared_(std::make_unique<Shared>(std::move(token))), binding_(&shared_->state) {}

TokenScope::~TokenScope() = default;

}  // namespace bobbin::detail
