#include <algorithm>

#include <bobbin/task/this_thread.hpp>
#include <bobbin/vthread/task_scope.hpp>

#include "executor/scope_core.hpp"
#include "vthread/scheduler/thread_life.hpp"

namespace bobbin {

using detail::ScopeCore;

namespace {

std::size_t checked(std::size_t stack_size) {
  detail::check_stack_size(stack_size, "ScopeOptions");
  return stack_size;
}

}  // namespace

TaskScope::TaskScope(ScopeOptions options)
    : TaskScope(options, options.timeout ? deadline_after(*options.timeout) : kNever) {}

TaskScope::TaskScope(const ScopeOptions& options, Deadline deadline)
    : core_(std::make_shared<ScopeCore>(options.policy, std::min(deadline, this_thread::deadline()))),
      threads_({.name = options.name.empty() ? "scope" : options.name,
                .thread = {.name = options.name, .stack_size = checked(options.stack_size)}},
               options.timeout || options.policy == JoinPolicy::kFirstSuccess ? nullptr : core_->wait_object()) {
  if (!options.timeout) return;
  if (*options.timeout == Duration()) {
    core_->time_out();
  } else {
    alarm_ = Future<void>(detail::start_alarm(deadline)).then_apply([core = core_] { core->time_out(); });
  }
}

TaskScope::~TaskScope() {
  alarm_.cancel();
  core_->close();
}

void TaskScope::join() { core_->join(); }

void TaskScope::cancel() {
  const auto kept = core_;  // the owner may leave the scope as soon as it is cancelled
  kept->cancel(StopCause::kRequested);
}

TaskScope::Enrolment::Enrolment(ScopeCore& scope) : scope_(scope), fork_(scope.make_fork()) {}

void TaskScope::Enrolment::launch(Job job, const detail::FutureBase& future, const Executor& executor) {
  if (!scope_.enrol(static_cast<ScopeCore::Fork&>(*fork_.release()), future.node())) return;
  try {
    executor.execute(std::move(job));
  } catch (...) {
    scope_.note_refused(future.node());
    throw;
  }
}

void TaskScope::Enrolment::Delete::operator()(detail::TaskWatcher* fork) const noexcept {
  delete static_cast<ScopeCore::Fork*>(fork);
}

}  // namespace bobbin
