// Without a limit no job queues, so the threads have nothing to agree on, and none takes the executor's lock. Nor do
// they count references to the core: it holds one to itself until it terminates, which it does after the last of them.

#include "executor/unlimited_task_core.hpp"

#include <utility>

#include "base/failure.hpp"
#include "executor/task_launcher.hpp"
#include "pool/bounded_core.hpp"
#include "pool/runner_shards.hpp"
#include "task/executor_label.hpp"

namespace bobbin::detail {
namespace {

class UnlimitedTaskCore final : public BoundedCore {
 public:
  explicit UnlimitedTaskCore(VirtualThreadExecutorOptions options)
      : BoundedCore(std::move(options.name), "tasks", std::nullopt, options.queue_capacity,
                    std::move(options.on_rejection), "VirtualThreadExecutorOptions"),
        launcher_(std::move(options.thread), options.scheduler) {}

  void live_until_termination() { self_ = shared_from_this(); }

  [[nodiscard]] ExecutorStats stats() const override {
    ExecutorStats stats = ServiceCore::stats();
    shards_.add_to(stats);
    return stats;
  }

 private:
  // The body of one thread.
  class TaskThread final : public Work, public RunnerShards::Member {
   public:
    explicit TaskThread(UnlimitedTaskCore& core) noexcept : core_(core) {}

    // It is run twice, since the executor must not terminate before the thread's thread-local variables are destroyed.
    void run() noexcept override {
      if (thread_id.load(std::memory_order_relaxed) != 0) {
        core_.dismiss(*this);
        return;
      }
      thread_id.store(current_context().id, std::memory_order_relaxed);
      core_.run_job(*this);
      current_virtual_thread()->run_last(*this);
    }

    // Without a failure, it has not been started, and admit() carries on.
    void drop(const std::exception_ptr& failure) noexcept override {
      if (!failure) return;
      thread_id.store(current_context().id, std::memory_order_relaxed);  // a stage may close the executor
      core_.fail_job(*this, failure);
      core_.dismiss(*this);
    }

   private:
    UnlimitedTaskCore& core_;
  };

  std::optional<Refusal> admit(Job& job) override {
    auto made = std::make_unique<TaskThread>(*this);
    if (!shards_.hire(*made, job.node(), *this)) return refuse_for(Refusal::Cause::kShutDown);
    TaskThread& thread = *made.release();
    if (const std::exception_ptr failure = launcher_.start(thread)) {
      shards_.take_back(thread);
      dismiss(thread);
      return refuse_for(Refusal::Cause::kNoThread, describe(failure));
    }
    static_cast<void>(job.release());
    return std::nullopt;
  }

  [[nodiscard]] Refusal refuse_for(Refusal::Cause cause, std::string thread_failure = {}) const {
    ExecutorStats counts;
    shards_.add_to(counts);
    return {cause, counts.active, counts.threads, 0, {}, std::move(thread_failure)};
  }

  void run_job(TaskThread& thread) noexcept {
    set_executor_label(label_);
    Job job(thread.job);
    run_timed(job, timings_.runs_of_carrier(), [&](const JobEnd& end) { shards_.complete(thread, end); });
    if (thread.job != nullptr) shards_.vacate(thread);
  }

  void fail_job(TaskThread& thread, const std::exception_ptr& failure) noexcept {
    Job job(thread.job);
    shards_.vacate(thread);
    {
      const LockGuard guard(lock_);
      ++counts_.rejected;
    }
    fail_for_want_of_thread(job, failure);
  }

  void dismiss(TaskThread& thread) noexcept {
    if (const auto kept = RunnerShards::discharge(thread, *this)) try_terminate();
    delete &thread;
  }

  void fill_in(ExecutorProfile& profile) const noexcept override BOBBIN_REQUIRES(lock_) {
    BoundedCore::fill_in(profile);
    profile.kind = ExecutorKind::kPerTask;
  }

  [[nodiscard]] const void* body_of(const Runner& runner) const noexcept override {
    return static_cast<const Work*>(static_cast<const TaskThread*>(&runner));
  }

  void for_each_runner(FunctionRef<void(const Runner&)> visit) const override BOBBIN_REQUIRES(lock_) {
    shards_.for_each(visit);
  }
  [[nodiscard]] bool is_drained() const noexcept override BOBBIN_REQUIRES(lock_) { return shards_.empty(); }
  void on_shutdown() noexcept override {}
  void on_termination() noexcept override { self_.reset(); }  // whoever terminates it has a reference too

  const TaskLauncher launcher_;
  const char* const label_ = make_label();
  std::shared_ptr<ServiceCore> self_;
  RunnerShards shards_;
};

}  // namespace

std::shared_ptr<ServiceCore> make_unlimited_task_core(VirtualThreadExecutorOptions options) {
  const auto core = std::make_shared<UnlimitedTaskCore>(std::move(options));
  core->live_until_termination();
  return core;
}

}  // namespace bobbin::detail
