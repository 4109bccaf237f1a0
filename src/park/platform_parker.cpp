#include <algorithm>
#include <optional>

#include "base/adaptive_spin.hpp"
#include "base/system_call.hpp"
#include "park/blocking_observer.hpp"
#include "park/parker.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

class PlatformParker final : public Parker {
 public:
  void yield() noexcept override { system_call(SYS_sched_yield); }

 private:
  bool suspend(const Wait& wait, Deadline deadline) noexcept override {
    // Nothing signals a sleep, so spinning would only cost.
    bool time_left = true;
    if (!wait.may_spin || wait.reason == WaitReason::kSleep || !spin_.until([this] { return has_pending_wakeup(); })) {
      publish_platform_wait(wait_status());
      time_left = sleep(deadline);
    }
    withdraw_platform_wait();
    return time_left;
  }

  bool sleep(Deadline deadline) noexcept {
    BlockingObserver* observer = blocking_observer;
    if (observer == nullptr || has_pending_wakeup() || !observer->before_blocking(wait_reason()))
      return block(deadline);
    const Deadline wake_up = std::min(deadline, observer->recheck_at());
    const bool time_left = block(wake_up) || wake_up < deadline;
    observer->after_blocking();
    return time_left;
  }

  AdaptiveSpin spin_;
};

constinit thread_local std::optional<PlatformParker> platform_parker;

}  // namespace

Parker& init_platform_parker() noexcept {
  current_context().parker = &platform_parker.emplace();
  return *platform_parker;
}

}  // namespace bobbin::detail
