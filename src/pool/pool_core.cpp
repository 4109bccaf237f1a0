#include "pool/pool_core.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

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

}  // namespace

PoolCore::PoolCore(ThreadPoolOptions options)
    : BoundedCore(std::move(options.name), "pool", std::move(options.thread_factory), options.queue_capacity,
                  std::move(options.on_rejection), "ThreadPoolOptions"),
      core_size_(options.core_size),
      max_size_(options.max_size.value_or(options.core_size)),
      keep_alive_(options.keep_alive),
      growth_(options.growth),
      allows_core_timeout_(options.allow_core_timeout),
      max_queue_delay_(options.max_queue_delay),
      hooks_(std::move(options.hooks)) {
  check_sizes("ThreadPoolOptions::", core_size_, max_size_);
  check_keep_alive(keep_alive_, allows_core_timeout_);
  require(max_queue_delay_ != Duration(), "ThreadPoolOptions::max_queue_delay must be above zero");
}

void PoolCore::fill_in(ExecutorProfile& profile) const noexcept {
  BoundedCore::fill_in(profile);
  profile.kind = ExecutorKind::kThreadPool;
  profile.core_size = core_size_;
  profile.max_size = max_size_;
  profile.growth = growth_;
  profile.max_queue_delay = max_queue_delay_;
}

std::optional<BoundedCore::Refusal> PoolCore::admit(Job& job) {
  if (max_queue_delay_ && job.node().weight == 0) job.node().queued_at = now();
  for (std::string failure;;) {
    std::shared_ptr<Worker> hired;
    Worker* called = nullptr;
    {
      const LockGuard guard(lock_);
      if (is_shutdown()) return refuse(Refusal::Cause::kShutDown);
      if (failure.empty() && wants_thread()) {
        hired = hire_worker(&job.node());
      } else if (called = idle_.pop_front(); called != nullptr) {
        assign(*called, *job.release());
        ++counts_.submitted;
      } else if (counts_.threads > 0 && has_room(looking_)) {
        enqueue(job);
        if (failure.empty() && looking_ == 0 && !max_queue_delay_) open_intake();
        return std::nullopt;
      } else {
        Refusal refusal = refuse(counts_.threads > 0 ? Refusal::Cause::kFull : Refusal::Cause::kNoThread);
        refusal.thread_failure = std::move(failure);
        return refusal;
      }
    }
    if (called != nullptr) {
      called->called->set();
      return std::nullopt;
    }
    try {
      start(hired);
      static_cast<void>(job.release());
      return std::nullopt;
    } catch (const Cancelled&) {
      throw;
    } catch (...) {
      failure = describe(std::current_exception());
    }
  }
}

bool PoolCore::wants_thread() const noexcept {
  if (counts_.threads < core_size_ || counts_.threads == 0) return true;
  if (counts_.threads >= max_size_ || !idle_.empty()) return false;
  return growth_ == Growth::kBeforeQueueing ? queued() >= looking_ : !has_room(looking_);
}

std::shared_ptr<PoolCore::Worker> PoolCore::hire_worker(JobNode* first) {
  auto worker = std::make_shared<Worker>();
  hire(*worker);
  if (first == nullptr) {
    ++looking_;
  } else {
    assign(*worker, *first);
    ++counts_.submitted;
    worker->step = Worker::Step::kRun;
  }
  return worker;
}

// If it throws, the worker's first job is the caller's again.
void PoolCore::start(const std::shared_ptr<Worker>& worker) try {
  start_platform_thread(worker, [this, &own = *worker] { return serve(own); });
} catch (...) {
  {
    const LockGuard guard(lock_);
    if (worker->job == nullptr) {
      --looking_;
    } else {
      unassign(*worker);
      --counts_.submitted;
    }
    retire();
    close_intake();
    if (counts_.threads == 0) wake_blocked();  // nobody is left to make room
  }
  discharge(*worker);
  fail_stranded_jobs(std::current_exception());
  throw;
}

bool PoolCore::start_core_thread(bool only_for_queued_job) {
  std::shared_ptr<Worker> hired;
  {
    const LockGuard guard(lock_);
    if (counts_.threads >= core_size_ || ((only_for_queued_job || is_shutdown()) && queued() <= looking_)) return false;
    hired = hire_worker(nullptr);
  }
  start(hired);
  return true;
}

std::size_t PoolCore::prestart() {
  std::size_t started = 0;
  while (start_core_thread(false)) ++started;
  return started;
}

void PoolCore::resize(std::size_t core_size, std::size_t max_size) {
  check_sizes("ThreadPool::resize: ", core_size, max_size);
  std::size_t increase = 0;
  {
    const LockGuard guard(lock_);
    increase = core_size - std::min(core_size, std::exchange(core_size_, core_size));
    max_size_ = max_size;
    rouse_everyone();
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
  rouse_everyone();
}

void PoolCore::on_shutdown() noexcept {
  const LockGuard guard(lock_);
  rouse_everyone();
}

void PoolCore::rouse_everyone() noexcept {
  close_intake();
  while (Worker* worker = idle_.pop_front()) {
    ++looking_;
    worker->called->set();
  }
  wake_blocked();
}

}  // namespace bobbin::detail
