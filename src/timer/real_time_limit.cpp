#include "timer/real_time_limit.hpp"

#include <memory>

#include <bobbin/task/this_thread.hpp>

#include "base/clock.hpp"
#include "base/fork_guard.hpp"
#include "timer/timer_queue.hpp"

namespace bobbin::detail {
namespace {

// The bodies are the runtime's own and take no stop token, so the request runs no user code.
struct RealTimeLimit final : Timer {
  ~RealTimeLimit() { disarm(); }

  Work* expire() noexcept override {
    stop.request_stop(StopCause::kTimeout);
    return nullptr;
  }

  StopState stop;
  StopLink link{stop};
};

}  // namespace

bool within_real_time(Duration limit, FunctionRef<void()> body) {
  throw_if_forked_child();
  start_shared_timers();
  const auto timer = std::make_unique<RealTimeLimit>();  // other threads use it while the stack may be compacted
  timer->link.follow_current_task();
  if (limit != Duration::forever()) arm_in_real_time(*timer, deadline_after(limit, real_now()));
  try {
    const StopBinding binding(&timer->stop);
    body();
    return true;
  } catch (const Cancelled&) {
    if (this_thread::stop_requested()) throw;
    return false;
  }
}

}  // namespace bobbin::detail
