#include "rehearsal/executor_plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

namespace bobbin::tool {
namespace {

Duration sped_up(Nanoseconds length, double speed) { return std::max<Duration>(length / speed, Nanoseconds(1)); }

RejectionPolicy build_policy(const ExecutorPlan& plan, double speed) {
  switch (plan.policy) {
    case Policy::kCallerRuns:
      return CallerRunsPolicy{};
    case Policy::kDiscard:
      return DiscardPolicy{};
    case Policy::kDiscardOldest:
      return DiscardOldestPolicy{};
    case Policy::kBlock:
      return BlockPolicy{plan.block_timeout ? sped_up(*plan.block_timeout, speed) : Duration::forever()};
    case Policy::kAbort:
      break;
  }
  return AbortPolicy{};
}

std::string describe_threads(const ExecutorPlan& plan) {
  const bool is_virtual = plan.kind == ExecutorKind::kVirtual;
  if (plan.max_threads == kUnbounded) return is_virtual ? "a virtual thread for each request" : "threads as needed";
  if (is_virtual) return "up to " + format_count(plan.max_threads, "virtual thread");
  if (plan.core_threads == plan.max_threads) return format_count(plan.max_threads, "thread");
  return fmt::format("{} to {}{}", format_count(plan.core_threads), format_count(plan.max_threads, "thread"),
                     plan.grows_first ? " that start before anything queues" : "");
}

}  // namespace

std::string ExecutorPlan::describe() const {
  std::string text = (name.empty() ? "" : name + ": ") + describe_threads(*this);
  if (max_threads == kUnbounded) return text;
  if (queue_capacity == kUnbounded) {
    text += ", an unbounded queue";
  } else {
    text += queue_capacity == 0 ? ", no queue" : ", a queue of " + format_count(queue_capacity);
    text += fmt::format(", policy {}", kPolicyNames[static_cast<int>(policy)]);
    if (block_timeout) text += " for " + format_length(*block_timeout);
    if (holds_up_callers()) text += " with " + format_count(callers, "caller");
  }
  if (max_queue_delay) text += ", queueing for at most " + format_length(*max_queue_delay);
  return text;
}

std::unique_ptr<ExecutorService> ExecutorPlan::build(double speed) const {
  const std::size_t most = std::min(max_threads, thread_limit());
  if (kind == ExecutorKind::kVirtual) {
    return std::make_unique<VirtualThreadExecutor>(
        VirtualThreadExecutorOptions{.name = name,
                                     .max_concurrency = most,
                                     .queue_capacity = queue_capacity,
                                     .on_rejection = build_policy(*this, speed)});
  }
  ThreadPoolOptions options{.name = name,
                            .core_size = core_threads,
                            .max_size = most,
                            .keep_alive = sped_up(keep_alive, speed),
                            .queue_capacity = queue_capacity,
                            .on_rejection = build_policy(*this, speed),
                            .growth = grows_first ? Growth::kBeforeQueueing : Growth::kWhenQueueIsFull};
  if (max_queue_delay) options.max_queue_delay = sped_up(*max_queue_delay, speed);
  return std::make_unique<ThreadPool>(std::move(options));
}

}  // namespace bobbin::tool
