#include "vthread/thread_control.hpp"

#include <cstdlib>
#include <utility>

#include "base/fork_guard.hpp"
#include "base/system_call.hpp"
#include "task/local_values.hpp"
#include "task/report_event.hpp"
#include "timer/timer_queue.hpp"
#include "vthread/carrier.hpp"

namespace bobbin::detail {

ThreadControl::ThreadControl(StackClass stack_class) noexcept : stack_size(stack_class) {
  context.id = next_virtual_thread_id();
  context.parker = this;
  context.is_virtual = true;
}

ThreadControl::~ThreadControl() { delete context.name; }

void ThreadControl::run_body() noexcept {
  if (is_wanted(EventKind::kVirtualThreadStart)) report_event(EventKind::kVirtualThreadStart, carrier->name());
  {
    const StopBinding binding(&stop);
    std::exchange(body, nullptr)->run();
  }
  destroy_local_values(context);
  if (is_wanted(EventKind::kVirtualThreadEnd)) [[unlikely]] {
    report_event(EventKind::kVirtualThreadEnd, carrier->name());
    destroy_local_values(context);  // a listener may have used one
  }
  if (is_forked_child()) std::_Exit(0);  // it was the child's only thread
}

// A forked child has copies of the carrier's other threads, which must not run a second time.
bool ThreadControl::must_keep_carrier() const noexcept { return context.pins > 0 || is_forked_child(); }

void ThreadControl::yield() noexcept {
  if (must_keep_carrier()) {
    system_call(SYS_sched_yield);
  } else {
    carrier->yield(*this);
  }
}

bool ThreadControl::suspend(Deadline deadline) noexcept {
  if (must_keep_carrier()) return block(deadline);
  if (may_migrate()) [[unlikely]] {
    suspend_as_migrant(deadline);
    return true;  // the alarm itself tells whether it rang
  }
  // Only its own carrier can run it again, so it may count as unmounted while it is still on its stack.
  if (!try_mark_unmounted()) return true;
  if (deadline != kNever) carrier->timers().insert(alarm(), deadline);
  carrier->run_others(*this);
  return deadline == kNever || carrier->timers().remove(alarm());
}

void ThreadControl::suspend_as_migrant(Deadline deadline) noexcept {
  if (has_news()) return;
  if (deadline != kNever) arm_in_real_time(alarm(), deadline);
  carrier->let_go(*this, Carrier::Departure::kToPark);
  if (deadline != kNever) alarm().disarm();
}

[[gnu::noinline]] void ThreadControl::resume() noexcept { carrier->make_ready(*this); }

}  // namespace bobbin::detail
