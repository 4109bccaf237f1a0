#include <tuple>

#include <bobbin/vthread/scheduler.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/settings.hpp"
#include "base/singleton.hpp"
#include "park/exit_wait.hpp"
#include "trace/upcalls.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/stack_faults.hpp"
#include "vthread/watchdog/watchdog.hpp"

namespace bobbin {
namespace {

std::unique_ptr<detail::SchedulerCore> make_core(SchedulerOptions options) try {
  detail::throw_if_forked_child();
  detail::start_diagnostics();
  detail::choose_context_kind();
  detail::start_watchdog();
  detail::report_stack_faults();
  return std::make_unique<detail::SchedulerCore>(std::move(options));
} catch (const std::bad_alloc&) {
  detail::throw_out_of_memory();
}

}  // namespace

Scheduler::Scheduler(SchedulerOptions options) : core_(make_core(std::move(options))) {}

// Two cases leak the core instead of waiting. A forked child has no carriers. A task that has called exit() never ends,
// and the scheduler's threads may be waiting for it.
Scheduler::~Scheduler() {
  if (detail::is_forked_child()) {
    std::ignore = core_.release();
  } else if (core_->stats().threads != 0 && detail::is_task_in_exit()) {
    core_.release()->request_stop();
  } else if (const detail::ThreadControl* caller = detail::current_virtual_thread();
             caller != nullptr && &caller->scheduler == core_.get()) {
    detail::panic("a Scheduler was destroyed by one of its own threads, which it would have to wait for");
  }
}

SchedulerStats Scheduler::stats() const { return core_->stats(); }

Scheduler& default_scheduler() {
  static constinit detail::Singleton<Scheduler> scheduler;
  detail::choose_context_kind();  // before the singleton's lock
  return scheduler.get([] {
    detail::throw_if_forked_child();
    return new Scheduler({.carriers = detail::carriers_setting().value_or(0)});
  });
}

}  // namespace bobbin
