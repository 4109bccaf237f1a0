#pragma once

#include <cstddef>
#include <string>

#include <bobbin/base/limits.hpp>
#include <bobbin/pool/executor_service.hpp>
#include <bobbin/pool/rejection_policy.hpp>
#include <bobbin/vthread/options.hpp>

namespace bobbin {

class Scheduler;

struct VirtualThreadExecutorOptions {
  /// For messages. Empty means tasks-1, tasks-2 and so on.
  std::string name{};

  /// How many tasks run at once; at least 1. The others wait in order, as jobs and not as threads.
  std::size_t max_concurrency = kUnbounded;

  /// How many tasks may wait.
  std::size_t queue_capacity = kUnbounded;

  RejectionPolicy on_rejection{};

  /// For each of its threads.
  ThreadOptions thread{};

  /// Must outlive the executor's tasks. Null means where start_virtual_thread() would put them.
  Scheduler* scheduler = nullptr;
};

/// Runs each task on a virtual thread of its own, and never reuses one.
class VirtualThreadExecutor : public ExecutorService {
 public:
  /// Throws std::invalid_argument, naming the field, for options that make no sense.
  explicit VirtualThreadExecutor(VirtualThreadExecutorOptions options = {});
};

[[nodiscard]] VirtualThreadExecutor virtual_thread_per_task_executor(VirtualThreadExecutorOptions options = {});

}  // namespace bobbin
