#include "pool/thread_pool/pool_core.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/limits.hpp>

#include "base/failure.hpp"

namespace bobbin::detail {
namespace {

void check_sizes(const char* where, std::size_t core_size, std::size_t max_size) {
  if (core_size > INT32_MAX) {
    throw std::invalid_argument(fmt::format("{}core_size is {}, more than any system has threads", where, core_size));
  }
  if (max_size == 0 || max_size < core_size) {
    throw std::invalid_argument(
        fmt::format("{}max_size is {}, but must be at least 1 and at least core_size, {}", where, max_size, core_size));
  }
}

void check_keep_alive(Duration keep_alive, bool allows_core_timeout) {
  require(!allows_core_timeout || keep_alive > Duration(),
          "ThreadPoolOptions::keep_alive must be above zero with allow_core_timeout");
}

// usable_cpus() reads several files, and a program may make a pool for each request.
std::size_t cpus_at_first_use() {
  static constinit std::atomic<std::size_t> known{0};
  if (known.load(std::memory_order_relaxed) == 0) known.store(usable_cpus(), std::memory_order_relaxed);
  return known.load(std::memory_order_relaxed);
}

}  // namespace

PoolCore::PoolCore(ThreadPoolOptions options, ExecutorKind kind)
    : BoundedCore({.name = std::move(options.name),
                   .kind = kind,
                   .core_size = options.core_size,
                   .max_size = options.max_size.value_or(options.core_size),
                   .queue_capacity = options.queue_capacity,
                   .growth = options.growth,
                   .max_queue_delay = options.max_queue_delay},
                  std::move(options.thread_factory), std::move(options.on_rejection), "ThreadPoolOptions"),
      keep_alive_(options.keep_alive),
      allows_core_timeout_(options.allow_core_timeout),
      hooks_(std::move(options.hooks)),
      cpus_(cpus_at_first_use()) {
  check_sizes("ThreadPoolOptions::", info_.core_size, info_.max_size);
  check_keep_alive(keep_alive_, allows_core_timeout_);
  require(info_.max_queue_delay != Duration(), "ThreadPoolOptions::max_queue_delay must be above zero");
}

// The four steps in ThreadPool's comment. If a thread cannot be started, a second round skips that step.
std::optional<Refusal> PoolCore::admit(Job& job) {
  if (info_.max_queue_delay && node_of(job).weight == 0) node_of(job).queued_at = now();
  for (std::string failure;;) {
    std::shared_ptr<PoolWorker> added;
    PoolWorker* claimed = nullptr;
    {
      const LockGuard guard(lock_);
      if (is_shutdown()) return refuse(Refusal::Cause::kShutDown, active_, workers_.size);
      if (failure.empty() && needs_new_thread()) {
        added = register_worker(&node_of(job));
      } else if (!idle_.empty() && !wakes_in_turn()) {
        claimed = idle_.claim<PoolWorker>();
        assign(*claimed, *release_node(job));
        ++counts_.submitted;
      } else if (workers_.size > 0 && has_room(searching_)) {
        enqueue(job);
        claimed = claim_next_in_turn();
        if (failure.empty() && only_queues()) queue_.open_buffer();
      } else {
        return refuse_for_lack_of_room(std::move(failure));
      }
    }
    if (claimed != nullptr) claimed->wake();
    if (added == nullptr) return std::nullopt;
    try {
      start(added);
      release_node(job);
      return std::nullopt;
    } catch (const Cancelled&) {
      throw;
    } catch (...) {
      failure = describe(std::current_exception());
    }
  }
}

Refusal PoolCore::refuse_for_lack_of_room(std::string thread_failure) noexcept {
  Refusal refusal =
      refuse(workers_.size > 0 ? Refusal::Cause::kFull : Refusal::Cause::kNoThread, active_, workers_.size);
  refusal.thread_failure = std::move(thread_failure);
  return refusal;
}

bool PoolCore::has_unlimited_queue() const noexcept {
  return info_.queue_capacity == kUnbounded && !info_.max_queue_delay;
}

// Whether admit(), having queued one job, would do nothing else with the next ones, so that they may skip it.
bool PoolCore::only_queues() const noexcept { return searching_ == 0 && idle_.empty() && has_unlimited_queue(); }

// In other pools the length of the queue decides whether a job is refused or a thread starts, and idle workers may
// exit.
bool PoolCore::wakes_in_turn() const noexcept {
  return (active_ >= cpus_ || queue_.size() > 0) && workers_.size == info_.max_size && !may_time_out() &&
         has_unlimited_queue();
}

// Null unless queued jobs need one. The caller wakes it. Other searchers do not count: one whose thread is still being
// started depends on the user's thread factory, and may never come.
PoolCore::PoolWorker* PoolCore::claim_next_in_turn() noexcept {
  if (idle_.empty() || woken_in_turn_ >= std::min(cpus_, queue_.size() - queue_.delayed().size())) return nullptr;
  auto* claimed = idle_.claim<PoolWorker>();
  claimed->is_woken_in_turn = true;
  ++woken_in_turn_;
  ++searching_;
  return claimed;
}

bool PoolCore::needs_new_thread() const noexcept {
  if (workers_.size < info_.core_size || workers_.size == 0) return true;
  if (workers_.size >= info_.max_size || !idle_.empty()) return false;
  return info_.growth == Growth::kBeforeQueueing ? queue_.size() >= searching_ : !has_room(searching_);
}

std::shared_ptr<PoolCore::PoolWorker> PoolCore::register_worker(JobNode* first_job) {
  auto worker = std::make_shared<PoolWorker>();
  workers_.add(*worker);
  if (first_job == nullptr) {
    ++searching_;
  } else {
    assign(*worker, *first_job);
    ++counts_.submitted;
    worker->step = PoolWorker::Step::kRun;
  }
  return worker;
}

// If it throws, it has undone register_worker(), and the worker's first job is the caller's again.
void PoolCore::start(const std::shared_ptr<PoolWorker>& worker) try {
  start_platform_thread(worker, [this, &own = *worker] { return serve(own); });
} catch (...) {
  {
    const LockGuard guard(lock_);
    if (worker->job == nullptr) {
      --searching_;
    } else {
      unassign(*worker);
      --counts_.submitted;
    }
    --workers_.size;
    queue_.close_buffer();                      // the next job has to try for a thread again
    if (workers_.size == 0) wake_submitters();  // nobody is left to make room for them
  }
  unregister_worker(*worker);
  fail_stranded_jobs(std::current_exception());
  throw;
}

bool PoolCore::start_core_thread(bool only_for_queued_job) {
  std::shared_ptr<PoolWorker> added;
  {
    const LockGuard guard(lock_);
    const bool needs_queued_job = only_for_queued_job || is_shutdown();
    if (workers_.size >= info_.core_size || (needs_queued_job && queue_.size() <= searching_)) return false;
    added = register_worker(nullptr);
  }
  start(added);
  return true;
}

void PoolCore::resize(std::size_t core_size, std::size_t max_size) {
  check_sizes("ThreadPool::resize: ", core_size, max_size);
  std::size_t increase = 0;
  {
    const LockGuard guard(lock_);
    increase = core_size - std::min(core_size, std::exchange(info_.core_size, core_size));
    info_.max_size = max_size;
    wake_everyone();
  }
  try {
    while (increase-- > 0 && start_core_thread(true)) {
    }
  } catch (const std::exception&) {
    // The threads that it has will get to the queue, and the next job tries again.
  }
}

void PoolCore::set_keep_alive(Duration keep_alive) {
  check_keep_alive(keep_alive, allows_core_timeout_);
  const LockGuard guard(lock_);
  keep_alive_ = keep_alive;
  wake_everyone();
}

void PoolCore::on_shutdown() noexcept {
  const LockGuard guard(lock_);
  wake_everyone();
}

void PoolCore::on_jobs_removed() noexcept {
  announce_room();
  update_leader();
}

void PoolCore::update_leader() noexcept {
  const DelayQueue& delayed = queue_.delayed();
  if (delayed.empty() && is_shutdown()) {
    wake_everyone();  // they have stayed only for the delayed jobs
  } else if (leader_ != nullptr) {
    if (leader_->idle_until != delayed.next_due() && idle_.try_remove(*leader_)) wake_to_search(*leader_);
  } else if (auto* claimed = delayed.empty() ? nullptr : idle_.claim<PoolWorker>()) {
    wake_to_search(*claimed);
  }
}

void PoolCore::wake_to_search(PoolWorker& claimed) noexcept {
  if (leader_ == &claimed) leader_ = nullptr;
  ++searching_;
  claimed.wake();
}

// For a change that every worker and submitter has to see. Submitters that use the buffer would not.
void PoolCore::wake_everyone() noexcept {
  queue_.close_buffer();
  while (auto* claimed = idle_.claim<PoolWorker>()) wake_to_search(*claimed);
  wake_submitters();
}

}  // namespace bobbin::detail
