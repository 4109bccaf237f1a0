#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include <bobbin/pool/executor_service.hpp>

namespace bobbin {

/// What managed_block() does when it would leave a pool with no running thread, and no spare to start.
enum class OnSaturation { kReject, kBlock };

struct WorkStealingPoolOptions {
  /// As for a ThreadPool.
  std::string name{};

  /// How many workers run at once; at most 32,767. 0 means usable_cpus().
  std::size_t parallelism = 0;

  /// How many more threads may take over from blocked workers; at most 32,767.
  std::size_t max_spares = 256;

  /// How long a worker stays idle before it exits, in real time. For a spare it is two seconds at most.
  Duration keep_alive = std::chrono::seconds(60);

  OnSaturation on_saturation = OnSaturation::kReject;
};

/// Platform threads for work that computes, and that splits itself with fork(). Submitted tasks start in order.
/// A worker that is in one of bobbin's waits, or in managed_block(), is replaced by a spare meanwhile.
/// It rejects a task only after a shutdown, and until shutdown_now() its own tasks may still submit.
class WorkStealingPool : public ExecutorService {
 public:
  /// Throws std::invalid_argument, naming the field, for options that make no sense.
  explicit WorkStealingPool(WorkStealingPoolOptions options = {});

  [[nodiscard]] std::size_t parallelism() const;

 private:
  friend WorkStealingPool& common_pool();
  explicit WorkStealingPool(std::shared_ptr<detail::ServiceCore> core) noexcept : ExecutorService(std::move(core)) {}
};

/// With a worker for each usable CPU.
[[nodiscard]] WorkStealingPool work_stealing_pool();
[[nodiscard]] WorkStealingPool work_stealing_pool(std::size_t parallelism);

/// The pool of supply_async(), of `_async` stages, and of fork() outside any pool. It has one worker fewer than the
/// usable CPUs, and at least one. It is never destroyed, and the process exits without waiting for it. Shutting it down
/// does nothing, and await_termination() waits until it is idle and returns false.
/// A task that waits there is published as an EventKind::kCommonPoolBlocked.
[[nodiscard]] WorkStealingPool& common_pool();

}  // namespace bobbin
