#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <bobbin/pool/thread_pool_options.hpp>

#include "pool/bounded_core.hpp"

// A ThreadPool. pool_core.cpp admits jobs and sizes the pool; pool_worker.cpp is a worker's life.
//
// Invariants: while a worker is idle the queue is empty, so a job goes straight to the worker that was idle last. While
// the queue has a job there is a thread, if only one that is being started.

namespace bobbin::detail {

class PoolCore final : public BoundedCore {
 public:
  explicit PoolCore(ThreadPoolOptions options);

  void resize(std::size_t core_size, std::size_t max_size);
  void set_keep_alive(Duration keep_alive);
  std::size_t prestart();

 private:
  struct Worker : Runner, ListNode<Worker> {
    enum class Step : std::uint8_t { kLook, kRun, kShed, kIdle, kExit };

    Step step = Step::kLook;  // only its own thread touches it once that runs
    Deadline idle_until;
    // Set by whoever takes it off the idle list. Not its parker: it may be listed while it still runs a destructor.
    std::optional<Completion> called;
    Sampler runs;
  };

  void fill_in(ExecutorProfile& profile) const noexcept override BOBBIN_REQUIRES(lock_);
  std::optional<Refusal> admit(Job& job) override;
  [[nodiscard]] bool wants_thread() const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] std::shared_ptr<Worker> hire_worker(JobNode* first) BOBBIN_REQUIRES(lock_);
  void start(const std::shared_ptr<Worker>& worker);
  [[nodiscard]] bool start_core_thread(bool only_for_queued_job);
  void rouse_everyone() noexcept BOBBIN_REQUIRES(lock_);
  void on_shutdown() noexcept override;

  [[nodiscard]] bool serve(Worker& worker) noexcept;
  void on_free(Runner& runner) noexcept override BOBBIN_REQUIRES(lock_);
  void choose_step(Worker& worker) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool has_surplus() const noexcept BOBBIN_REQUIRES(lock_);
  void run_job(Worker& worker) noexcept;
  void drop_job(Worker& worker, Job job, const std::exception_ptr& why) noexcept;
  void await_job(Worker& worker) noexcept;
  void after_task(const JobEnd& end) noexcept override;
  void on_termination() noexcept override;

  IntrusiveList<Worker> idle_ BOBBIN_GUARDED_BY(lock_);  // most recent first, so that a surplus times out
  std::size_t looking_ BOBBIN_GUARDED_BY(lock_) = 0;     // workers without a job that are on their way to the queue
  std::size_t core_size_ BOBBIN_GUARDED_BY(lock_);
  std::size_t max_size_ BOBBIN_GUARDED_BY(lock_);
  Duration keep_alive_ BOBBIN_GUARDED_BY(lock_);
  const Growth growth_;
  const bool allows_core_timeout_;
  const std::optional<Duration> max_queue_delay_;
  const PoolHooks hooks_;
};

}  // namespace bobbin::detail
