#include <bobbin/timer/detail/timer.hpp>
#include <bobbin/timer/with_timeout.hpp>

namespace bobbin::detail {

// If the timeout collects stop tokens, this object also serves as the follow-up Work that fires them. That is rare, and
// is the only time that it has a second owner.
class DeadlineScope::Shared final : public Timer, public Work {
 public:
  void start(Deadline deadline) {
    state.limit(deadline);
    link_.follow_current_task();
    if (deadline <= now()) {
      state.request_stop(StopCause::kTimeout);
    } else {
      arm(deadline);
    }
  }

  void finish() noexcept {
    disarm();
    link_.stop_listening();
    release();
  }

  StopState state;

 private:
  Work* expire() noexcept override {
    state.request_stop(StopCause::kTimeout, tokens_);
    if (tokens_.empty()) return nullptr;
    owners_.store(2, std::memory_order_relaxed);  // finish() disarms first
    return this;
  }

  void run() noexcept override {
    tokens_ = {};
    release();
  }

  void drop(const std::exception_ptr& /*failure*/) noexcept override { run(); }

  void release() noexcept {
    if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  StopLink link_{state};
  PendingTokens tokens_;
  std::atomic<int> owners_{1};
};

void DeadlineScope::Release::operator()(Shared* shared) const noexcept { shared->finish(); }

DeadlineScope::DeadlineScope(Deadline deadline)
    : shared_([deadline] {
        std::unique_ptr<Shared, Release> shared(new Shared);
        shared->start(deadline);
        return shared;
      }()),
      scope_(shared_->state, StopScope::Trigger::kDeadline) {}

DeadlineScope::~DeadlineScope() = default;

}  // namespace bobbin::detail
