#include <bobbin/vthread/task_scope.hpp>

#include "executor/scope_core.hpp"

namespace bobbin {

using detail::ScopeCore;

TaskScope::TaskScope(ScopeOptions options) {
  const Deadline deadline = options.timeout ? deadline_after(*options.timeout) : kNever;
  core_ = std::make_shared<ScopeCore>(options, deadline);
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

TaskScope::PendingFork::PendingFork(ScopeCore& scope) : scope_(scope), fork_(scope.make_fork()) {}

void TaskScope::PendingFork::launch(Job job, const detail::FutureBase& future, const Executor* executor) {
  if (!scope_.add(static_cast<ScopeCore::Fork&>(*fork_.release()), node_of(future))) return;
  try {
    executor != nullptr ? executor->execute(std::move(job)) : scope_.start_thread(job);
  } catch (...) {
    scope_.note_refused(node_of(future));
    throw;
  }
}

void TaskScope::PendingFork::Delete::operator()(detail::TaskWatcher* fork) const noexcept {
  delete static_cast<ScopeCore::Fork*>(fork);
}

}  // namespace bobbin
