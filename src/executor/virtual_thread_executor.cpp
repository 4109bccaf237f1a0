// An executor with a limit, which one lock keeps exact, or a TaskScope's, which has to be cheap to make.
//
// A thread that finishes its job gives up its place at once, and then starts threads for queued jobs while there are
// places. So whenever a job is queued and a place is free, some thread is on its way to start it.

#include <memory>
#include <new>
#include <utility>

#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/failure.hpp"
#include "executor/task_launcher.hpp"
#include "executor/unlimited_task_core.hpp"
#include "pool/bounded_core.hpp"
#include "task/executor_label.hpp"

namespace bobbin {
namespace detail {
namespace {

// What makes an executor a TaskScope's, to the diagnostics.
struct ScopeMark {
  std::uint64_t owner = 0;
  const void* awaited_as = nullptr;
};

// A profile counts forks with the executor that their scope's owner works for.
const char* label_for_scope() noexcept {
  const char* owners = current_context().executor.load(std::memory_order_relaxed);
  return owners != nullptr ? owners : "scope";
}

class PerTaskCore final : public BoundedCore {
 public:
  explicit PerTaskCore(VirtualThreadExecutorOptions options, ScopeMark scope = {})
      : BoundedCore(std::move(options.name), "tasks", std::nullopt, options.queue_capacity,
                    std::move(options.on_rejection), "VirtualThreadExecutorOptions"),
        max_concurrency_(options.max_concurrency),
        launcher_(std::move(options.thread), options.scheduler),
        scope_(scope),
        label_(scope.owner != 0 ? label_for_scope() : make_label()) {
    require(max_concurrency_ >= 1, "VirtualThreadExecutorOptions::max_concurrency must be at least 1");
  }

 private:
  // The body of one thread.
  class TaskThread final : public Work, public Runner {
   public:
    explicit TaskThread(PerTaskCore& core) : core_(std::static_pointer_cast<PerTaskCore>(core.shared_from_this())) {}

    // It is run twice, since the executor must not terminate before the thread's thread-local variables are destroyed.
    void run() noexcept override {
      if (thread_id.load(std::memory_order_relaxed) != 0) {
        leave();
        return;
      }
      thread_id.store(current_context().id, std::memory_order_relaxed);
      set_executor_label(core_->label_);
      Job mine(job);
      core_->run(*this, mine, core_->timings_.runs_of_carrier());
      core_->start_queued();
      current_virtual_thread()->run_last(*this);
    }

    // Without a failure, it has not been started, and whoever tried carries on.
    void drop(const std::exception_ptr& failure) noexcept override {
      if (!failure) return;
      core_->fail(*this, failure);
      core_->start_queued();
      leave();
    }

    void leave() noexcept {
      core_->discharge(*this);
      delete this;
    }

   private:
    std::shared_ptr<PerTaskCore> core_;
  };

  void fill_in(ExecutorProfile& profile) const noexcept override BOBBIN_REQUIRES(lock_) {
    BoundedCore::fill_in(profile);
    profile.kind = scope_.owner != 0 ? ExecutorKind::kScope : ExecutorKind::kPerTask;
    profile.max_size = max_concurrency_;
    profile.owner = scope_.owner;
    if (scope_.owner != 0) profile.awaited_as = scope_.awaited_as;
  }

  [[nodiscard]] const void* body_of(const Runner& runner) const noexcept override {
    return static_cast<const Work*>(static_cast<const TaskThread*>(&runner));
  }

  std::optional<Refusal> admit(Job& job) override {
    TaskThread* thread = nullptr;
    {
      const LockGuard guard(lock_);
      if (is_shutdown()) return refuse(Refusal::Cause::kShutDown);
      const std::size_t places = max_concurrency_ - counts_.threads;
      if (places == 0 || queued() > 0) {
        if (!has_room(places)) return refuse(Refusal::Cause::kFull);
        enqueue(job);
        return std::nullopt;
      }
      thread = new TaskThread(*this);
      hire(*thread);
      assign(*thread, job.node());
      ++counts_.submitted;
    }
    const std::exception_ptr failure = launcher_.start(*thread);
    if (failure) return take_back(*thread, failure);
    static_cast<void>(job.release());
    return std::nullopt;
  }

  Refusal take_back(TaskThread& thread, const std::exception_ptr& failure) {
    thread.thread_id.store(current_context().id, std::memory_order_relaxed);  // as in fail(), for start_queued()
    Refusal refusal = [&] {
      const LockGuard guard(lock_);
      unassign(thread);
      on_free(thread);
      --counts_.submitted;
      return refuse(Refusal::Cause::kNoThread);
    }();
    start_queued();
    thread.leave();
    refusal.thread_failure = describe(failure);
    return refusal;
  }

  void start_queued() noexcept {
    while (max_concurrency_ != kUnbounded && start_or_fail_next()) {
    }
  }

  // Returns false if there is no job, or no place for it.
  bool start_or_fail_next() noexcept {
    TaskThread* thread = nullptr;
    Job job;
    try {
      const LockGuard guard(lock_);
      if (queued() == 0 || counts_.threads == max_concurrency_) return false;
      job = Job(pop_job());
      thread = new TaskThread(*this);
      hire(*thread);
      assign(*thread, *job.release());
    } catch (const std::bad_alloc&) {
      {
        const LockGuard guard(lock_);
        ++counts_.rejected;
        announce_room();
      }
      fail_for_want_of_thread(job, std::current_exception());
      return true;
    }
    if (const std::exception_ptr failure = launcher_.start(*thread)) {
      fail(*thread, failure);
      thread->leave();
    }
    return true;
  }

  void fail(TaskThread& thread, const std::exception_ptr& failure) noexcept {
    thread.thread_id.store(current_context().id, std::memory_order_relaxed);  // a stage may close the executor
    Job job(thread.job);
    {
      const LockGuard guard(lock_);
      unassign(thread);
      on_free(thread);
      ++counts_.rejected;
    }
    fail_for_want_of_thread(job, failure);
  }

  void on_free(Runner& /*runner*/) noexcept override BOBBIN_REQUIRES(lock_) {
    retire();
    announce_room();
  }

  void on_shutdown() noexcept override {
    const LockGuard guard(lock_);
    wake_blocked();
  }

  const std::size_t max_concurrency_;
  const TaskLauncher launcher_;
  const ScopeMark scope_;
  const char* const label_;
};

std::shared_ptr<ServiceCore> make_task_core(VirtualThreadExecutorOptions options) {
  if (options.max_concurrency == kUnbounded) return make_unlimited_task_core(std::move(options));
  return std::make_shared<PerTaskCore>(std::move(options));
}

}  // namespace
}  // namespace detail

VirtualThreadExecutor::VirtualThreadExecutor(VirtualThreadExecutorOptions options)
    : ExecutorService(detail::make_task_core(std::move(options))) {}

VirtualThreadExecutor::VirtualThreadExecutor(VirtualThreadExecutorOptions options, const void* awaited_as)
    : ExecutorService(std::make_shared<detail::PerTaskCore>(
          std::move(options), detail::ScopeMark{.owner = detail::current_context().id, .awaited_as = awaited_as})) {}

VirtualThreadExecutor virtual_thread_per_task_executor(VirtualThreadExecutorOptions options) {
  return VirtualThreadExecutor(std::move(options));
}

}  // namespace bobbin
