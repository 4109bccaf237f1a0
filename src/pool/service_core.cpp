#include "pool/service_core.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

#include "base/failure.hpp"
#include "base/terminal.hpp"
#include "park/exit_wait.hpp"
#include "task/executor_label.hpp"
#include "task/report_event.hpp"
#include "trace/upcalls.hpp"

namespace bobbin::detail {
namespace {

constinit Lock stopping_lock;  // held while an executor asks its tasks to stop

std::string name_or_number(std::string name, const char* kind) {
  static constinit std::atomic<std::uint64_t> unnamed{0};
  if (name.empty()) name = fmt::format("{}-{}", kind, unnamed.fetch_add(1, std::memory_order_relaxed) + 1);
  return name;
}

std::string_view word_for(JobOutcome outcome) noexcept {
  if (outcome == JobOutcome::kCompleted) return "completed";
  return outcome == JobOutcome::kFailed ? "failed" : "cancelled";
}

}  // namespace

ServiceCore::ServiceCore(std::string name, const char* kind, std::optional<WorkerThreads::Factory> factory)
    : is_named_(!name.empty()), kind_(kind), name_(name_or_number(std::move(name), kind)) {
  if (factory) platform_threads_.emplace(name_, std::move(*factory));
  start_diagnostics();
}

// Labels are never freed, and a program may make an unnamed executor for each request.
const char* ServiceCore::make_label() const noexcept {
  const char* label = is_named_ ? make_executor_label(name_) : nullptr;
  return label != nullptr ? label : kind_;
}

bool ServiceCore::includes_caller() const noexcept {
  if (platform_threads_ && platform_threads_->includes_caller()) return true;
  const std::uint64_t caller = current_context().id;
  const LockGuard guard(lock_);
  bool is_runner = false;
  for_each_runner(
      [&](const Runner& runner) { is_runner |= runner.thread_id.load(std::memory_order_relaxed) == caller; });
  return is_runner || (terminator_ == caller && !is_terminated());
}

void ServiceCore::for_each_runner(FunctionRef<void(const Runner&)> visit) const {
  for (const Runner& runner : runners_) visit(runner);
}

void ServiceCore::shutdown() {
  {
    const LockGuard guard(lock_);
    if (!is_shutdown()) state_ = State::kShutDown;
  }
  on_shutdown();
  try_terminate();
}

std::vector<Job> ServiceCore::shutdown_now() {
  std::vector<Job> drained;
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    close_intake();  // or the queue could outgrow the list
    drained.reserve(queued());
    begin_stopping(tokens);
    while (JobNode* job = pop_job()) drained.emplace_back(job);
    counts_.cancelled += drained.size();
  }
  for (const Job& job : drained) {
    job.node().leave();
    job.node().drop_cause = StopCause::kShutdown;
  }
  on_shutdown();
  try_terminate();
  return drained;
}

void ServiceCore::begin_stopping(PendingTokens& tokens) noexcept {
  const LockGuard guard(stopping_lock);
  state_ = State::kStopping;
  for_each_runner([&tokens](const Runner& runner) {
    if (runner.job != nullptr) runner.job->stop_state().request_stop(StopCause::kShutdown, tokens);
  });
}

void ServiceCore::await_stop_requests() noexcept { const LockGuard guard(stopping_lock); }

// With no memory to list the queued jobs in, it drops them one by one. An empty list needs none. It stops the executor
// before each drop, whose code may submit another job or wait for one that runs. During a drop a worker may begin a job
// that is still queued, and the next turn stops that.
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
      dropped = Job(pop_job());
      if (!dropped) continue;
      dropped.node().drop_cause = StopCause::kShutdown;
      ++counts_.cancelled;
    }
  }
}

void ServiceCore::close() {
  shutdown();
  if (includes_caller()) return;
  if (await_termination(kNever, OnStop::kReturn) == WaitResult::kStopped) {
    cancel_everything();
    static_cast<void>(await_termination(kNever, OnStop::kKeepWaiting));
  }
  if (platform_threads_) platform_threads_->join_finished();
}

void ServiceCore::close_in_destructor() {
  shutdown();
  const auto list_threads = [this] {
    std::vector<std::uint64_t> threads;
    for (const ExecutorMember& member : members()) {
      if (member.has_task) threads.push_back(member.thread_id);
    }
    return threads;
  };
  const Wait wait{.reason = WaitReason::kTermination, .object = this};
  if (is_terminated() || includes_caller() ||
      can_await_in_destructor(terminated_, wait, list_threads, [this] { cancel_everything(); }))
    close();
}

WaitResult ServiceCore::await_termination(Deadline deadline, OnStop on_stop) {
  yield_if_slice_is_over();
  return terminated_.wait(
      {.reason = WaitReason::kTermination, .object = this, .deadline = deadline, .on_stop = on_stop});
}

ExecutorStats ServiceCore::stats() const {
  ExecutorStats stats;
  timings_.add_to(stats);
  const LockGuard guard(lock_);
  stats.threads = counts_.threads;
  stats.largest_threads = counts_.largest_threads;
  stats.active = active_;
  stats.queued = queued();
  stats.submitted = counts_.submitted + taken_in();
  stats.completed = completed_;
  stats.failed = counts_.failed;
  stats.cancelled = counts_.cancelled;
  stats.rejected = counts_.rejected;
  return stats;
}

void ServiceCore::hire(Runner& runner) noexcept {
  runners_.push_back(runner);
  counts_.largest_threads = std::max(counts_.largest_threads, ++counts_.threads);
}

void ServiceCore::discharge(Runner& runner) noexcept {
  {
    const LockGuard guard(lock_);
    runners_.remove(runner);
  }
  try_terminate();
}

void ServiceCore::start_platform_thread(const std::shared_ptr<Runner>& runner, WorkerThreads::Serve serve) {
  start_diagnostics();  // in case the process has been forked since
  const auto sign_and_serve = [runner, label = make_label(), serve = std::move(serve)] {
    set_executor_label(label);
    runner->thread_id.store(current_context().id, std::memory_order_relaxed);
    return serve();
  };
  platform_threads_->start(sign_and_serve, [self = shared_from_this(), runner] { self->discharge(*runner); });
}

bool ServiceCore::run(Runner& runner, Job& job, Sampler& runs) noexcept {
  bool is_free = false;
  const bool repeats = run_timed(job, runs, [&](const JobEnd& end) {
    after_task(end);
    is_free = !end.has_stage;
    const LockGuard guard(lock_);
    count(end.outcome);
    if (is_free) set_free(runner);
  });
  if (!is_free) {
    const LockGuard guard(lock_);
    set_free(runner);
  }
  return repeats;
}

void ServiceCore::report_span(JobOutcome outcome, Deadline start) const noexcept {
  report_event(EventKind::kTaskSpan, name_, word_for(outcome), start);
}

void ServiceCore::count(JobOutcome outcome) noexcept {
  ++completed_;
  if (outcome == JobOutcome::kFailed) ++counts_.failed;
  if (outcome == JobOutcome::kCancelled) ++counts_.cancelled;
}

void ServiceCore::set_free(Runner& runner) noexcept {
  unassign(runner);
  on_free(runner);
}

void ServiceCore::fail_for_want_of_thread(Job& job, const std::exception_ptr& cause) const noexcept {
  report_rejection("it cannot start a thread");
  job.fail(make_rejection([&] { return rejection_text("it cannot start a thread: " + describe(cause)); }));
}

void ServiceCore::fail_stranded_jobs(const std::exception_ptr& cause) noexcept {
  const auto next_stranded = [this] {
    const LockGuard guard(lock_);
    JobNode* job = counts_.threads == 0 ? pop_job() : nullptr;
    if (job != nullptr) ++counts_.rejected;
    return Job(job);
  };
  while (Job job = next_stranded()) fail_for_want_of_thread(job, cause);
  try_terminate();
}

void ServiceCore::try_terminate() noexcept {
  if (!is_shutdown()) return;
  {
    const LockGuard guard(lock_);
    if (terminator_ != 0 || !runners_.empty() || !is_drained()) return;
    terminator_ = current_context().id;
  }
  on_termination();
  terminated_.set();
}

void ServiceCore::report_rejection(std::string_view why) const noexcept {
  report_event(EventKind::kTaskRejected, name_, why);
}

std::string ServiceCore::rejection_text(std::string_view why) const {
  return fmt::format("executor {} rejected a task, because {}", in_quotes(name_), why);
}

void ServiceCore::throw_rejected(std::string_view why, std::size_t threads) {
  ++counts_.rejected;
  throw Rejected(rejection_text(fmt::format("{} ({} queued, {} of {} threads busy)", why, queued(), active_, threads)));
}

std::exception_ptr ServiceCore::make_rejection(FunctionRef<std::string()> text) noexcept try {
  return std::make_exception_ptr(Rejected(text()));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

}  // namespace bobbin::detail
