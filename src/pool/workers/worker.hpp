#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <bobbin/task/job.hpp>

#include "base/clock.hpp"
#include "pool/service/executor_info.hpp"
#include "task/report_event.hpp"
#include "task/thread_name.hpp"

namespace bobbin::detail {

/// A thread of either kind that runs jobs for an executor or a scope. The lock of the list that it is in guards it.
struct Worker : ListNode<Worker> {
  [[nodiscard]] WorkerInfo info() const noexcept {
    return {.thread_id = thread_id.load(std::memory_order_relaxed),
            .body = body,
            .future = job != nullptr ? job->future() : nullptr,
            .has_task = job != nullptr};
  }

  /// The job that is assigned to it, for shutdown_now() to stop. The worker clears this before it destroys the Job.
  JobNode* job = nullptr;
  std::atomic<std::uint64_t> thread_id{0};  // set by its thread; relaxed, since others only compare and report it
  const void* body = nullptr;               // see WorkerInfo
};

/// The workers of a pool, under its lock. A worker stays listed until its thread-local variables have been destroyed,
/// so that the pool does not terminate before. It stops counting towards the pool's size as soon as it decides to exit,
/// or else a new job could be queued for it.
struct WorkerList {
  void add(Worker& worker) noexcept {
    all.push_back(worker);
    largest_size = std::max(largest_size, ++size);
  }

  IntrusiveList<Worker> all;
  std::size_t size = 0;
  std::size_t largest_size = 0;
};

/// Runs `job` on a worker of the executor `name`, as JobNode::run() does, and reports it as an EventKind::kTaskSpan.
/// `on_body_end` is called first, ahead of any listener, and then `before_settling`.
template <class OnBodyEnd, class OnEnd>
bool run_task(std::string_view name, const Job& job, const OnBodyEnd& on_body_end,
              const OnEnd& before_settling) noexcept {
  static constexpr std::string_view kOutcomes[]{"completed", "failed", "cancelled"};
  const Deadline start = is_wanted(EventKind::kTaskSpan) ? real_now() : kNever;
  const NameScope name_of_task(current_context());
  return node_of(job).run([&](JobEnd& end) {
    on_body_end();
    if (start != kNever) report_event(EventKind::kTaskSpan, name, kOutcomes[static_cast<int>(end.outcome)], start);
    before_settling(end);
  });
}

}  // namespace bobbin::detail
