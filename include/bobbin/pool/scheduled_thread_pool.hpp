#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <bobbin/pool/executor_service.hpp>
#include <bobbin/pool/thread_pool_options.hpp>

namespace bobbin {

/// What shutdown() does to tasks that wait for their time. One-shot tasks that are due run under either choice.
enum class AtShutdown { kKeep, kCancel };

struct ScheduledThreadPoolOptions {
  /// As for a ThreadPool.
  std::string name{};

  /// At least 1. They start as tasks arrive, and stay.
  std::size_t threads = 1;

  ThreadFactory thread_factory{};
  AtShutdown delayed_tasks = AtShutdown::kKeep;
  AtShutdown periodic_tasks = AtShutdown::kCancel;
};

/// What follows a run that throws. Under either choice the exception goes to the uncaught handler.
enum class OnError {
  kStop,      ///< The series ends, and its future fails with the exception.
  kContinue,  ///< The next run comes as usual.
};

/// What a fixed rate does when a run is so long, or so late, that later runs miss their times.
enum class MissedRuns {
  kCoalesce,  ///< One run replaces all of them, and later runs keep to the original schedule.
  kCatchUp,   ///< Each is run, back to back.
};

struct PeriodicOptions {
  OnError on_error = OnError::kStop;
  MissedRuns missed_runs = MissedRuns::kCoalesce;
};

namespace detail {

/// When a job is due again.
struct Recurrence {
  enum class Kind : std::uint8_t { kOnce, kFixedRate, kFixedDelay };

  Kind kind = Kind::kOnce;
  Duration period{};
  MissedRuns missed_runs = MissedRuns::kCoalesce;
};

}  // namespace detail

/// Platform threads that run tasks in the order of their due times, and then of their arrival. It reads now(), and so
/// follows a ManualClock, on which it arms one timer, for its next task. It rejects a task only after a shutdown, or if
/// it has no thread and cannot start one. Cancelling a task frees it at once.
///
/// The runs of a periodic task never overlap, and each sees what the last one wrote. Its future never succeeds.
class ScheduledThreadPool : public ExecutorService {
 public:
  /// Throws std::invalid_argument, naming the field, for options that make no sense.
  explicit ScheduledThreadPool(ScheduledThreadPoolOptions options);

  template <class F>
  Future<detail::TaskValue<F>> schedule(F&& task, Duration delay) {
    return add(detail::make_task(std::forward<F>(task)), delay, {});
  }

  /// Run n is due `initial_delay + n * period` from now. Throws std::invalid_argument unless `period` is above zero.
  template <class F>
  Future<void> schedule_at_fixed_rate(F&& task, Duration initial_delay, Duration period, PeriodicOptions options = {}) {
    return add(make_periodic(std::forward<F>(task), options), initial_delay,
               {detail::Recurrence::Kind::kFixedRate, period, options.missed_runs});
  }

  /// Each run is due `delay` after the end of the last. Throws std::invalid_argument unless that is above zero.
  template <class F>
  Future<void> schedule_with_fixed_delay(F&& task, Duration initial_delay, Duration delay,
                                         PeriodicOptions options = {}) {
    return add(make_periodic(std::forward<F>(task), options), initial_delay,
               {detail::Recurrence::Kind::kFixedDelay, delay});
  }

  /// Changes the options of these names, also after a shutdown.
  void set_at_shutdown(AtShutdown delayed_tasks, AtShutdown periodic_tasks);

 private:
  template <class F>
  static detail::Task<void> make_periodic(F&& task, PeriodicOptions options) {
    using enum detail::AfterFailure;
    return detail::make_periodic_task(std::forward<F>(task), options.on_error == OnError::kStop ? kStop : kContinue);
  }

  template <class T>
  Future<T> add(detail::Task<T> task, Duration delay, detail::Recurrence recurrence) {
    add_job(task.job, delay, recurrence);
    return std::move(task.future);
  }

  void add_job(Job& job, Duration delay, detail::Recurrence recurrence);
};

[[nodiscard]] ScheduledThreadPool scheduled_thread_pool(std::size_t threads);

}  // namespace bobbin
