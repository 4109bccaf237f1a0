#pragma once

#include <cstddef>
#include <utility>

#include <bobbin/pool/executor_service.hpp>
#include <bobbin/pool/thread_pool_options.hpp>

namespace bobbin {

/// Queued tasks run highest first, and in order of arrival among equals. A task without one has 0.
struct Priority {
  int level = 0;
};

/// Platform threads behind a queue. It starts with no thread, and admits a task as Java's ThreadPoolExecutor does:
/// 1. Below `core_size` threads, a new one starts for it, even if others are idle.
/// 2. Otherwise it goes to an idle thread, or into the queue.
/// 3. If that is full, below `max_size` a new thread starts for it, ahead of the queue.
/// 4. Otherwise it goes to the rejection policy.
/// A step whose thread cannot be started is skipped.
class ThreadPool : public ExecutorService {
 public:
  /// Throws std::invalid_argument, naming the field, for options that make no sense.
  explicit ThreadPool(ThreadPoolOptions options);

  using ExecutorService::execute;
  using ExecutorService::submit;

  template <class F>
  void execute(F&& task, Priority priority) {
    Job job = detail::make_job(std::forward<F>(task));
    accept(job, priority);
  }

  template <class F>
  Future<detail::TaskValue<F>> submit(F&& task, Priority priority) {
    auto made = detail::make_task(std::forward<F>(task));
    accept(made.job, priority);
    return std::move(made.future);
  }

  /// Raising the core starts threads for tasks that are queued. Threads beyond the core exit after the keep-alive, and
  /// those beyond the maximum as soon as they are between tasks. No task is disturbed. Throws std::invalid_argument,
  /// with nothing changed, as the constructor does, and std::logic_error for a single_thread_executor().
  void resize(std::size_t core_size, std::size_t max_size);

  /// Changes ThreadPoolOptions::keep_alive, also for the threads that are already idle.
  void set_keep_alive(Duration keep_alive);

  /// Starts the core threads that are missing, and returns how many. Throws if one cannot be started.
  std::size_t prestart_core_threads();

 private:
  friend ThreadPool single_thread_executor();

  void accept(Job& job, Priority priority);

  bool is_resizable_ = true;
};

/// `threads` threads and an unbounded queue.
[[nodiscard]] ThreadPool fixed_thread_pool(std::size_t threads);

/// No queue: a thread starts whenever none is idle, without limit, and exits after 60 s without work.
[[nodiscard]] ThreadPool cached_thread_pool();

/// One thread, which runs the tasks strictly in order. Each sees what the earlier ones wrote.
[[nodiscard]] ThreadPool single_thread_executor();

}  // namespace bobbin
