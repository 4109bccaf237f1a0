#include <stdexcept>

#include <bobbin/pool/executor_service.hpp>
#include <bobbin/task/stop.hpp>

#include "base/fork_guard.hpp"
#include "pool/service/service_core.hpp"

namespace bobbin {

using detail::OnStop;
using detail::WaitResult;

// All threads make and copy Executors of the common pool, so those share no reference count to contend for.
Executor::Executor(ExecutorService& service) {
  detail::ServiceCore& core = service.core();
  core_ = core.is_permanent() ? decltype(core_)(std::shared_ptr<void>(), &core) : core.shared_from_this();
}

ExecutorService::ExecutorService(std::shared_ptr<detail::ServiceCore> core) noexcept : core_(std::move(core)) {
  core_->list();
}

ExecutorService& ExecutorService::operator=(ExecutorService&& other) noexcept {
  if (this == &other) return *this;
  end(false);
  core_ = std::move(other.core_);
  return *this;
}

ExecutorService::~ExecutorService() { end(std::uncaught_exceptions() > exceptions_at_start_); }

void ExecutorService::end(bool is_unwinding) noexcept {
  if (core_ == nullptr || detail::is_forked_child()) return;
  const auto kept = core_->shared_from_this();
  if (is_unwinding) kept->cancel_everything();
  kept->close_in_destructor();
  kept->unlist();
}

detail::ServiceCore& ExecutorService::core() const {
  if (core_ == nullptr) throw std::logic_error("the executor has been moved from");
  return *core_;
}

void ExecutorService::accept(Job& job) {
  if (!job) throw std::invalid_argument("execute: the job is empty");
  core().accept(job);
}

// Each of these keeps the core alive, since a stage or a hook that it triggers may destroy the service.

void ExecutorService::shutdown() { core().shared_from_this()->shutdown(); }

std::vector<Job> ExecutorService::shutdown_now() { return core().shared_from_this()->shutdown_now(); }

void ExecutorService::close() { core().shared_from_this()->close(); }

bool ExecutorService::await_termination_until(Deadline deadline) {
  return detail::in_time(core().shared_from_this()->await_termination(deadline, OnStop::kReturn));
}

bool ExecutorService::shutdown_within(Duration limit) {
  const auto kept = core().shared_from_this();
  const Deadline start = now();
  const Deadline halfway = limit == Duration::forever() ? kNever : deadline_after(limit.nanoseconds() / 2, start);
  kept->shutdown();
  if (kept->includes_caller()) return false;
  if (kept->await_termination(halfway, OnStop::kReturn) == WaitResult::kSignalled) return true;
  kept->cancel_everything();
  return kept->await_termination(deadline_after(limit, start), OnStop::kKeepWaiting) == WaitResult::kSignalled;
}

bool ExecutorService::is_shutdown() const { return core().is_shutdown(); }

bool ExecutorService::is_terminated() const { return core().is_terminated(); }

ExecutorStats ExecutorService::stats() const { return core().stats(); }

const std::string& ExecutorService::name() const { return core().name(); }

}  // namespace bobbin
