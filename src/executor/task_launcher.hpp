#pragma once

#include <exception>
#include <utility>

#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/scheduler/thread_life.hpp"

namespace bobbin::detail {

/// Starts the virtual threads of a VirtualThreadExecutor.
class TaskLauncher {
 public:
  /// Throws std::invalid_argument for a stack size that makes no sense.
  TaskLauncher(ThreadOptions options, Scheduler* scheduler)
      : options_(std::move(options)), scheduler_(scheduler != nullptr ? &SchedulerCore::of(*scheduler) : nullptr) {
    check_stack_size(options_.stack_size, "ThreadOptions");
  }

  /// Returns the failure, if any, after dropping `body` without one.
  [[nodiscard]] std::exception_ptr start(Work& body) const noexcept {
    OwnedWork owned(&body);
    try {
      ThreadOptions options = options_;
      start_thread(scheduler_, &options, std::move(owned)).detach();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

 private:
  ThreadOptions options_;
  SchedulerCore* scheduler_;
};

}  // namespace bobbin::detail
