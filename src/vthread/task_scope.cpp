#include <bobbin/future/delay.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/vthread/task_scope.hpp>

#include "vthread/scope_core.hpp"

namespace bobbin {

using detail::ScopeCore;

TaskScope::TaskScope(ScopeOptions options)
    : core_(std::make_shared<ScopeCore>(options.policy)),
      threads_({.name = options.name.empty() ? "scope" : options.name, .thread = {.name = options.name}},
               options.timeout || options.policy == JoinPolicy::kFirstSuccess ? nullptr : core_->wait_object()) {
  if (!options.timeout) return;
  if (*options.timeout == Duration()) {
    core_->time_out();
  } else {
    alarm_ = delayed_future(*options.timeout).then_apply([core = core_] { core->time_out(); });
  }
}

TaskScope::~TaskScope() {
  alarm_.cancel();
  core_->close();
}

void TaskScope::join() { core_->join(); }

void TaskScope::cancel() {
  const auto kept = core_;  // the owner may leave the scope as soon as it is cancelled
  kept->cancel();
}

TaskScope::Enrolment::Enrolment(ScopeCore& scope) : scope_(scope), fork_(scope.make_fork()) {}

void TaskScope::Enrolment::launch(Job job, const detail::FutureBase& future, const Executor& executor) {
  if (scope_.enrol(static_cast<ScopeCore::Fork&>(*fork_.release()), future.node())) executor.execute(std::move(job));
}

void TaskScope::Enrolment::Delete::operator()(detail::TaskWatcher* fork) const noexcept {
  delete static_cast<ScopeCore::Fork*>(fork);
}

}  // namespace bobbin
