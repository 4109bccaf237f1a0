#include "pool/service/service_core.hpp"

#include <new>
#include <utility>

#include <fmt/format.h>

#include "base/fork_guard.hpp"
#include "park/exit_wait.hpp"
#include "pool/service/rejection.hpp"
#include "task/executor_label.hpp"
#include "trace/upcalls.hpp"

namespace bobbin::detail {
namespace {

constinit Registry<ServiceCore> executors;
constinit std::atomic<std::uint64_t> unnamed_executors{0};
constinit Lock stopping_lock;  // held while an executor asks its tasks to stop

const char* generic_name(ExecutorKind kind) noexcept { return kind == ExecutorKind::kPerTask ? "tasks" : "pool"; }

}  // namespace

ServiceCore::ServiceCore(ExecutorInfo info, std::optional<WorkerThreads::Factory> factory) : info_(std::move(info)) {
  info_.id = next_virtual_thread_id();
  info_.is_named = !info_.name.empty();
  info_.awaited_as = this;
  if (!info_.is_named) info_.name = fmt::format("{}-{}", generic_name(info_.kind), ++unnamed_executors);
  if (factory) platform_threads_.emplace(name(), std::move(*factory));
  start_diagnostics();
}

bool ServiceCore::includes_caller() const noexcept {
  if (platform_threads_ && platform_threads_->includes_caller()) return true;
  const std::uint64_t caller = current_context().id;
  const LockGuard guard(lock_);
  bool is_worker = false;
  for_each_worker(
      [&](const Worker& worker) { is_worker |= worker.thread_id.load(std::memory_order_relaxed) == caller; });
  return is_worker || (terminator_ == caller && !is_terminated());
}

void ServiceCore::shutdown() {
  if (is_permanent()) return;
  {
    const LockGuard guard(lock_);
    if (!is_shutdown()) state_ = State::kShutDown;
  }
  on_shutdown();
  try_terminate();
}

std::vector<Job> ServiceCore::shutdown_now() {
  std::vector<Job> drained;
  if (is_permanent()) return drained;
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    queue_.close_buffer();  // or the queue could outgrow what is reserved, and the loop below could throw
    drained.reserve(queue_.size());
    begin_stopping(tokens);
    while (JobNode* job = queue_.pop()) drained.push_back(job_owning(job));
    counts_.cancelled += drained.size();
    on_jobs_removed();
  }
  for (const Job& job : drained) {
    node_of(job).leave();
    node_of(job).drop_cause = StopCause::kShutdown;
  }
  on_shutdown();
  try_terminate();
  return drained;
}

void ServiceCore::begin_stopping(PendingTokens& tokens) noexcept {
  const LockGuard guard(stopping_lock);
  state_ = State::kStopping;
  for_each_worker([&tokens](const Worker& worker) {
    if (worker.job != nullptr) worker.job->stop_state().request_stop(StopCause::kShutdown, tokens);
  });
}

void ServiceCore::await_stop_requests() noexcept { const LockGuard guard(stopping_lock); }

// With no memory to list the queued jobs in, this drops them one by one until the list is empty and needs none.
// Dropping a job runs user code, which may submit another job or wait for a running one, so the executor is stopped
// before each drop. A worker may start a queued job meanwhile, and the next round stops that.
void ServiceCore::cancel_everything() noexcept {
  for (;;) {
    try {
      shutdown_now();
      return;
    } catch (const std::bad_alloc&) {
      Job dropped;  // after the lock is released
      PendingTokens tokens;
      const LockGuard guard(lock_);
      begin_stopping(tokens);
      dropped = job_owning(queue_.pop());
      if (!dropped) continue;
      node_of(dropped).drop_cause = StopCause::kShutdown;
      ++counts_.cancelled;
      on_jobs_removed();
    }
  }
}

void ServiceCore::close() {
  shutdown();
  if (is_permanent() || includes_caller()) return;
  if (await_termination(kNever, OnStop::kReturn) == WaitResult::kStopped) {
    cancel_everything();
    static_cast<void>(await_termination(kNever, OnStop::kKeepWaiting));
  }
  if (platform_threads_) platform_threads_->join_finished();
}

void ServiceCore::close_in_destructor() {
  is_in_destructor_ = true;
  shutdown();
  const auto busy_threads = [this] {
    std::vector<std::uint64_t> threads;
    for (const WorkerInfo& worker : workers()) {
      if (worker.has_task) threads.push_back(worker.thread_id);
    }
    return threads;
  };
  const Wait wait{.reason = WaitReason::kTermination, .object = this};
  if (is_terminated() || includes_caller() ||
      can_await_in_destructor(terminated_, wait, busy_threads, [this] { cancel_everything(); }))
    close();
}

WaitResult ServiceCore::await_termination(Deadline deadline, OnStop on_stop) {
  yield_if_slice_is_over();
  return terminated_.wait(
      {.reason = WaitReason::kTermination, .object = this, .deadline = deadline, .on_stop = on_stop});
}

bool ServiceCore::is_drained() const noexcept { return workers_.all.empty() && queue_.size() == 0; }

void ServiceCore::try_terminate() noexcept {
  if (!is_shutdown()) return;
  {
    const LockGuard guard(lock_);
    if (terminator_ != 0 || !is_drained()) return;
    terminator_ = current_context().id;
  }
  on_termination();
  terminated_.set();
}

// This need not try to terminate: while a job is queued there is a worker, which will do that as it exits.
bool ServiceCore::withdraw(JobNode& job) noexcept {
  const LockGuard guard(lock_);
  const bool was_queued = queue_.remove(job);
  if (was_queued) ++counts_.cancelled;
  on_jobs_removed();  // in any case, since looking for the job may have closed the submit buffer
  return was_queued;
}

// Labels are never freed, and a program may make an unnamed executor for each request. So those share one.
const char* ServiceCore::make_label() const noexcept {
  const char* label = info_.is_named ? make_executor_label(name()) : nullptr;
  return label != nullptr ? label : generic_name(info_.kind);
}

void ServiceCore::start_platform_thread(const std::shared_ptr<Worker>& worker, WorkerThreads::Serve serve) {
  start_diagnostics();  // in case the process has been forked since
  const auto identify_and_serve = [worker, label = make_label(), serve = std::move(serve)] {
    set_executor_label(label);
    worker->thread_id.store(current_context().id, std::memory_order_relaxed);
    return serve();
  };
  platform_threads_->start(identify_and_serve,
                           [self = shared_from_this(), worker] { self->unregister_worker(*worker); });
}

void ServiceCore::unregister_worker(Worker& worker) noexcept {
  {
    const LockGuard guard(lock_);
    workers_.all.remove(worker);
  }
  try_terminate();
}

void ServiceCore::fail_stranded_jobs(const std::exception_ptr& cause) noexcept {
  const auto next_stranded = [this] {
    const LockGuard guard(lock_);
    if (workers_.size != 0) return Job();
    JobNode* job = queue_.pop();
    if (job != nullptr) ++counts_.rejected;
    on_jobs_removed();
    return job_owning(job);
  };
  while (Job job = next_stranded()) fail_without_thread(name(), job, cause);
  try_terminate();
}

void ServiceCore::for_each_worker(FunctionRef<void(const Worker&)> visit) const {
  for (const Worker& worker : workers_.all) visit(worker);
}

void ServiceCore::add_worker_stats(ExecutorStats& stats) const noexcept {
  stats.threads = workers_.size;
  stats.largest_threads = workers_.largest_size;
  stats.active = active_;
}

ExecutorStats ServiceCore::stats() const {
  ExecutorStats stats;
  timings_.add_to(stats);
  const LockGuard guard(lock_);
  stats.queued = queue_.size();
  stats.submitted = queue_.count_buffered();
  counts_.add_to(stats);
  add_worker_stats(stats);
  return stats;
}

void ServiceCore::list() noexcept {
  if (!is_forked_child()) executors.add(listing_, *this);
}

void ServiceCore::unlist() noexcept { executors.remove(listing_); }

void ServiceCore::for_each(FunctionRef<void(ServiceCore&)> visit) { executors.for_each(visit); }

ExecutorInfo ServiceCore::info() const {
  const LockGuard guard(lock_);
  ExecutorInfo info = info_;
  info.is_shutdown = is_shutdown();
  info.is_terminated = is_terminated();
  return info;
}

std::vector<WorkerInfo> ServiceCore::workers() const {
  std::vector<WorkerInfo> workers;
  const LockGuard guard(lock_);
  for_each_worker([&](const Worker& worker) { workers.push_back(worker.info()); });
  return workers;
}

void ServiceCore::for_each_queued(FunctionRef<void(const JobNode&)> visit) const {
  const LockGuard guard(lock_);
  queue_.for_each(visit);
}

}  // namespace bobbin::detail
