#include "pool/stealing_core.hpp"

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

#include "base/fork_guard.hpp"
#include "base/terminal.hpp"
#include "pool/stealing_worker.hpp"

namespace bobbin::detail {

StealingCore::StealingCore(WorkStealingPoolOptions options)
    : ServiceCore(std::move(options.name), "pool", WorkerThreads::Factory()),
      parallelism_(options.parallelism),
      on_saturation_(options.on_saturation),
      workers_(options.parallelism + options.max_spares),
      forkers_(workers_.size()),
      crew_(options.parallelism, options.max_spares, options.keep_alive) {}

StealingCore::~StealingCore() {
  for (const auto& worker : workers_) delete worker.load();
}

// Once a worker can take the job, that may destroy the service. So only a call that has to find it a worker goes on
// using the core, and holds a reference for that. An open intake already counts as work, and calls for no more help.
void StealingCore::accept(Job& job) {
  throw_if_forked_child();
  timings_.note_arrival(job.node());
  job.node().priority = 0;
  if (!is_shutdown() && !crew_.needs_help() && line_.try_take_in(job.node(), *this)) {
    static_cast<void>(job.release());
  } else if (const auto kept = enqueue(job)) {
    call_worker();
  }
  if (job) job = {};
}

// Leaves a job that is cancelled already with the caller. Returns the core if help is needed. Not inlined, so
// that a caller that has migrated reads its present carrier's `current_worker`.
[[gnu::noinline]] std::shared_ptr<ServiceCore> StealingCore::enqueue(Job& job) try {
  const bool is_own = current_worker != nullptr && &current_worker->pool == this;
  const LockGuard guard(lock_);
  if (state_ == State::kStopping || (is_shutdown() && !is_own)) throw_rejected("it is shut down", crew_.threads());
  ++counts_.submitted;
  if (!job.node().enter(*this)) {
    ++counts_.cancelled;
    return nullptr;
  }
  line_.push(*job.release());
  line_.open_intake();
  publish_shared_work();
  return crew_.needs_help() ? shared_from_this() : nullptr;
} catch (const Rejected&) {
  const auto kept = shared_from_this();  // a listener may destroy the service
  report_rejection("it is shut down");
  throw;
}

ExecutorStats StealingCore::stats() const {
  ExecutorStats stats = ServiceCore::stats();
  stats.threads = crew_.threads();
  stats.largest_threads = crew_.seats_used();
  return stats;
}

void StealingCore::fill_in(ExecutorProfile& profile) const noexcept {
  profile.kind = ExecutorKind::kWorkStealing;
  profile.core_size = parallelism_;
  profile.max_size = crew_.capacity();
  profile.managed_blocks = managed_blocks.load(std::memory_order_relaxed);
}

void StealingCore::share(ForkNode& fork) noexcept {
  {
    const LockGuard guard(lock_);
    forks_.push_back(fork);
    publish_shared_work();
  }
  call_for_help();
}

bool StealingCore::unshare(ForkNode& fork) noexcept {
  const LockGuard guard(lock_);
  if (!forks_.contains(fork)) return false;
  forks_.remove(fork);
  publish_shared_work();
  return true;
}

void StealingCore::refuse_last_thread() const {
  if (on_saturation_ == OnSaturation::kReject) {
    throw Rejected(
        fmt::format("executor {} rejected a managed_block, because all its other threads are blocked and "
                    "it has no spare left ({} threads)",
                    in_quotes(name()), crew_.capacity()));
  }
}

JobNode* StealingCore::pop_job() noexcept {
  JobNode* job = line_.pop();
  publish_shared_work();
  return job;
}

void StealingCore::close_intake() noexcept {
  line_.close_intake();
  publish_shared_work();
}

// Whoever queued it has called a worker, who will see to termination.
bool StealingCore::withdraw(JobNode& job) noexcept {
  const LockGuard guard(lock_);
  const bool was_here = line_.remove(job);
  if (was_here) ++counts_.cancelled;
  publish_shared_work();
  return was_here;
}

void StealingCore::on_free(Runner& runner) noexcept {
  if (line_.is_exhausted() || crew_.has_surplus()) return;
  if (JobNode* job = pop_job()) assign(runner, *job);
}

ForkNode* StealingCore::take_shared(Hand& hand) noexcept {
  if (!has_shared_work_.load()) return nullptr;
  const LockGuard guard(lock_);
  ForkNode* fork = line_.is_exhausted() ? forks_.pop_front() : nullptr;
  if (JobNode* job = pop_job()) assign(hand, *job);
  return fork;
}

void StealingCore::publish_shared_work() noexcept {
  const bool has_some = !line_.is_exhausted() || !forks_.empty();
  if (has_shared_work_.load(std::memory_order_relaxed) != has_some) has_shared_work_.store(has_some);
}

bool StealingCore::has_work() const noexcept {
  const auto has_forks = [this](Crew::SeatNumber seat) { return !workers_[seat].load()->deque.empty(); };
  return has_shared_work_.load() || forkers_.any_of(0, crew_.seats_used(), has_forks);
}

void StealingCore::call_worker() noexcept {
  const std::optional<Crew::SeatNumber> seat = crew_.call();
  if (!seat) return;
  try {
    start_worker(*seat);
  } catch (...) {
    crew_.cancel_call(*seat);
    fail_stranded_jobs(std::current_exception());
    on_worker_idle();
  }
}

void StealingCore::start_worker(Crew::SeatNumber seat) {
  if (workers_[seat].load() == nullptr) workers_[seat].store(new StealingWorker(*this, seat));
  const auto hand = std::make_shared<Hand>();
  {
    const LockGuard guard(lock_);
    hire(*hand);
  }
  try {
    start_platform_thread(hand, [this, seat, &own = *hand] {
      if (!workers_[seat].load()->serve(own)) return false;
      end_term();
      if (has_work()) call_for_help();  // a start that failed meanwhile counted on this thread
      return true;
    });
  } catch (...) {
    end_term();
    discharge(*hand);
    throw;
  }
}

void StealingCore::end_term() noexcept {
  const LockGuard guard(lock_);
  retire();
}

void StealingCore::dismiss_if_done() noexcept {
  if (!is_shutdown() || !crew_.dismiss_if([this] { return !has_shared_work_.load(); })) return;
  {
    const LockGuard guard(lock_);
    is_dismissed_ = true;
  }
  try_terminate();
}

}  // namespace bobbin::detail
