#include "pool/stealing/stealing_core.hpp"

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

#include "base/fork_guard.hpp"
#include "base/terminal.hpp"
#include "pool/service/rejection.hpp"
#include "pool/stealing/stealing_worker.hpp"

namespace bobbin::detail {

StealingCore::StealingCore(WorkStealingPoolOptions options, ExecutorKind kind)
    : ServiceCore({.name = std::move(options.name),
                   .kind = kind,
                   .core_size = options.parallelism,
                   .max_size = options.parallelism + options.max_spares},
                  WorkerThreads::Factory()),
      on_saturation_(options.on_saturation),
      by_slot_(info_.max_size),
      forkers_(info_.max_size),
      slots_(options.parallelism, options.max_spares, options.keep_alive) {}

StealingCore::~StealingCore() {
  for (const auto& worker : by_slot_) delete worker.load();
}

// Once a worker can take the job, the job may destroy the service. So the core is used after that point only to
// activate a worker, and then through a reference of the caller's own. An open submit buffer already counts as work, so
// a job that goes there needs no worker to be activated.
void StealingCore::accept(Job& job) {
  throw_if_forked_child();
  timings_.note_arrival(node_of(job));
  node_of(job).priority = 0;
  if (!is_shutdown() && !slots_.needs_worker() && queue_.try_buffer(node_of(job), *this)) {
    release_node(job);
  } else if (const auto kept = enqueue(job)) {
    activate_worker();
  }
  if (job) job = {};  // it was cancelled already
}

// Returns a reference to the core if a worker is needed.
std::shared_ptr<ServiceCore> StealingCore::enqueue(Job& job) {
  const bool is_own_task = current_worker != nullptr && &current_worker->pool == this;
  {
    const LockGuard guard(lock_);
    if (!is_shutdown() || (is_own_task && state_ != State::kStopping)) {
      ++counts_.submitted;
      if (!node_of(job).enter(*this)) {
        ++counts_.cancelled;
        return nullptr;
      }
      queue_.push(*release_node(job));
      queue_.open_buffer();
      publish_shared_work();
      return slots_.needs_worker() ? shared_from_this() : nullptr;
    }
    ++counts_.rejected;
  }
  reject_after_shutdown();
}

void StealingCore::reject_after_shutdown() {
  LockGuard guard(lock_);
  const Refusal refusal{Refusal::Cause::kShutDown, active_, slots_.threads(), queue_.size()};
  guard.unlock();
  throw_rejected(shared_from_this()->name(), refusal);  // the reference is for a listener that destroys the service
}

void StealingCore::add_worker_stats(ExecutorStats& stats) const noexcept {
  stats.threads = slots_.threads();
  stats.largest_threads = slots_.ever_used();
  stats.active = active_;
}

void StealingCore::share(ForkNode& fork) noexcept {
  {
    const LockGuard guard(lock_);
    forks_.push_back(fork);
    publish_shared_work();
  }
  activate_worker_if_needed();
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
                    in_quotes(name()), info_.max_size));
  }
}

ForkNode* StealingCore::take_shared(Worker& thread) noexcept {
  if (!has_shared_work_.load()) return nullptr;
  const LockGuard guard(lock_);
  ForkNode* fork = queue_.is_exhausted() ? forks_.pop_front() : nullptr;
  if (JobNode* job = queue_.pop()) assign(thread, *job);
  publish_shared_work();
  return fork;
}

// The worker becomes free before the future settles, if it can, so that stats() is up to date by then.
void StealingCore::run_job(Worker& thread, Sampler& runs) noexcept {
  Job job = job_owning(thread.job);
  bool is_free = false;
  run_timed(job, runs, [&](const JobEnd& end) {
    is_free = !end.has_work_left;
    const LockGuard guard(lock_);
    counts_.count_end(end.outcome);
    if (is_free) take_next_job(thread);
  });
  if (is_free) return;
  destroy_job(thread, job);
  const LockGuard guard(lock_);
  take_next_job(thread);
}

void StealingCore::take_next_job(Worker& thread) noexcept {
  unassign(thread);
  if (queue_.is_exhausted() || slots_.has_surplus()) return;
  if (JobNode* job = queue_.pop()) assign(thread, *job);
  publish_shared_work();
}

void StealingCore::publish_shared_work() noexcept {
  const bool has_some = !queue_.is_exhausted() || !forks_.empty();
  if (has_shared_work_.load(std::memory_order_relaxed) != has_some) has_shared_work_.store(has_some);
}

bool StealingCore::has_work() const noexcept {
  const auto has_forks = [this](WorkerSlots::Index slot) { return !by_slot_[slot].load()->deque.empty(); };
  return has_shared_work_.load() || forkers_.any_of(0, slots_.ever_used(), has_forks);
}

void StealingCore::activate_worker() noexcept {
  const std::optional<WorkerSlots::Index> slot = slots_.activate();
  if (!slot) return;
  try {
    start_worker(*slot);
  } catch (...) {
    slots_.cancel_activation(*slot);
    fail_stranded_jobs(std::current_exception());
    on_worker_idle();
  }
}

void StealingCore::start_worker(WorkerSlots::Index slot) {
  if (by_slot_[slot].load() == nullptr) by_slot_[slot].store(new StealingWorker(*this, slot));
  const auto thread = std::make_shared<Worker>();
  {
    const LockGuard guard(lock_);
    workers_.add(*thread);
  }
  const auto note_exit = [this] {
    const LockGuard guard(lock_);
    --workers_.size;
  };
  try {
    start_platform_thread(thread, [this, slot, note_exit, &own = *thread] {
      if (!by_slot_[slot].load()->serve(own)) return false;
      note_exit();
      // If another thread failed to start meanwhile, its jobs were not failed, because this one was still counted.
      if (has_work()) activate_worker_if_needed();
      return true;
    });
  } catch (...) {
    note_exit();
    unregister_worker(*thread);
    throw;
  }
}

void StealingCore::close_if_done() noexcept {
  if (!is_shutdown() || !slots_.close_if([this] { return !has_shared_work_.load(); })) return;
  {
    const LockGuard guard(lock_);
    is_closed_ = true;
  }
  try_terminate();
}

}  // namespace bobbin::detail
