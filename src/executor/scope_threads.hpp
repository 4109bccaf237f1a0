#pragma once

#include <memory>
#include <vector>

#include <bobbin/vthread/options.hpp>
#include <bobbin/vthread/task_scope.hpp>

#include "park/event_count.hpp"
#include "pool/workers/worker.hpp"
#include "trace/registry.hpp"

namespace bobbin::detail {

/// The virtual threads of a TaskScope, and what dumps know of the scope. A server may make a scope for each request, so
/// unlike an executor this has no queue, no statistics and no life cycle.
class ScopeThreads : Immovable {
 public:
  /// For the scope's owner. `awaited_as` is as in ExecutorInfo. Throws std::invalid_argument for a bad stack size.
  ScopeThreads(const ScopeOptions& options, const void* awaited_as);
  ~ScopeThreads();

  /// Runs `job` on a new thread, which holds `keep_alive` to keep this object alive. If the thread cannot be started,
  /// throws Rejected and leaves the job with the caller.
  void start(Job& job, std::shared_ptr<void> keep_alive);

  /// Waits until the threads have ended, ignoring stop requests, and takes the scope out of dumps.
  void close() noexcept;

  /// Visits each open scope.
  static void for_each(FunctionRef<void(const ExecutorInfo&, const std::vector<WorkerInfo>&)> visit);

 private:
  struct Thread;

  [[nodiscard]] std::string_view name() const noexcept {
    return options_.name.empty() ? std::string_view("scope") : options_.name;
  }

  const ThreadOptions options_;
  const void* const awaited_as_;
  const std::uint64_t id_ = next_virtual_thread_id();
  const std::uint64_t owner_ = current_context().id;
  const char* const label_ = current_context().executor.load(std::memory_order_relaxed);

  Lock lock_;
  EventCount emptied_;
  IntrusiveList<Worker> threads_ BOBBIN_GUARDED_BY(lock_);
  Registry<ScopeThreads>::Entry listing_;
};

}  // namespace bobbin::detail
