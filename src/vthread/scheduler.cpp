#include <tuple>

#include <bobbin/vthread/scheduler.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/settings.hpp"
#include "base/singleton.hpp"
#include "vthread/scheduler_core.hpp"

namespace bobbin {

Scheduler::Scheduler(SchedulerOptions options) try
    : core_(std::make_unique<detail::SchedulerCore>(std::move(options))) {
} catch (const std::bad_alloc&) {
  detail::throw_out_of_memory();
}

Scheduler::~Scheduler() {
  if (detail::is_forked_child()) std::ignore = core_.release();  // it has no carriers to wait for
}

SchedulerStats Scheduler::stats() const { return core_->stats(); }

Scheduler& default_scheduler() {
  static constinit detail::Singleton<Scheduler> scheduler;
  return scheduler.get([] {
    detail::throw_if_forked_child();
    return new Scheduler({.carriers = detail::carriers_setting().value_or(0)});
  });
}

}  // namespace bobbin
