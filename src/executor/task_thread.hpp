#pragma once

#include <exception>
#include <utility>

#include "pool/workers/worker.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/scheduler/thread_life.hpp"

namespace bobbin::detail {

/// The body of a virtual thread that runs one job, for a per-task executor or a TaskScope. Its owner lists it and
/// assigns the job, and then calls start().
class TaskThread : public Work, public Worker {
 public:
  TaskThread() noexcept { body = static_cast<Work*>(this); }

  /// Returns null once the thread has started, after which this object may be gone. Otherwise returns the failure, and
  /// the caller still has the job and has to call finish(). `scheduler` may be null.
  [[nodiscard]] std::exception_ptr start(SchedulerCore* scheduler, const ThreadOptions& options) noexcept try {
    ThreadOptions own_options = options;
    start_thread(scheduler, &own_options, OwnedWork(this)).detach();
    return nullptr;
  } catch (...) {
    act_as_its_thread();
    return std::current_exception();
  }

  /// Unlists and deletes it.
  virtual void finish() noexcept = 0;

 private:
  // One of these two is called, and then finish(). The second is for a thread that was started and then got no stack.
  virtual void run_job() noexcept = 0;
  virtual void fail_job(const std::exception_ptr& failure) noexcept = 0;

  // The scheduler calls this twice: as the thread's body, and again once the thread's thread-local variables have been
  // destroyed. Their destructors may use what the task borrowed, so the owner has to wait for those too.
  void run() noexcept final {
    if (std::exchange(has_run_, true)) {
      finish();
      return;
    }
    act_as_its_thread();
    run_job();
    current_virtual_thread()->run_last(*this);
  }

  // Without a failure, start() is failing, and its caller carries on.
  void drop(const std::exception_ptr& failure) noexcept final {
    if (!failure) return;
    act_as_its_thread();
    fail_job(failure);
    finish();
  }

  // Whoever fails a job runs its stages. If one closes the executor, close() has to see that it would wait for itself.
  void act_as_its_thread() noexcept { thread_id.store(current_context().id, std::memory_order_relaxed); }

  bool has_run_ = false;
};

}  // namespace bobbin::detail
