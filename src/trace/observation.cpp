#include "trace/observation.hpp"

#include <map>
#include <memory>
#include <new>
#include <utility>

#include <bobbin/base/detail/lock.hpp>

#include "base/fork_guard.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostQueueUses = 100'000;
constexpr std::int64_t kHeapBudgetNanoseconds = 15'000'000;  // less than a stall

struct QueueUses {
  std::uint64_t takes = 0;
  bool has_put = false;
};

using QueueLog = std::map<std::pair<const void*, std::uint64_t>, QueueUses>;

constinit Lock observation_lock;
constinit QueueLog* queue_log BOBBIN_GUARDED_BY(observation_lock) = nullptr;  // owned
constinit std::size_t queue_uses BOBBIN_GUARDED_BY(observation_lock) = 0;

}  // namespace

void note_queue_use(const void* queue, std::uint64_t thread_id, QueueUse use) noexcept {
  if (is_forked_child()) return;
  const LockGuard guard(observation_lock);
  if (!observation.follows_queues) return;
  try {
    QueueUses& uses = (*queue_log)[{queue, thread_id}];
    uses.has_put |= use == QueueUse::kPut;
    uses.takes += use == QueueUse::kTake ? 1 : 0;
    if (++queue_uses < kMostQueueUses) return;
  } catch (const std::bad_alloc&) {
    // A log that missed a put could mistake that thread for a consumer, so stop logging.
  }
  observation.follows_queues = false;
}

void forget_queue(const void* queue) noexcept {
  if (is_forked_child()) return;
  const LockGuard guard(observation_lock);
  if (queue_log != nullptr)
    queue_log->erase(queue_log->lower_bound({queue, 0}), queue_log->upper_bound({queue, UINT64_MAX}));
}

void begin_observation() {
  auto replacement = std::make_unique<QueueLog>();
  const LockGuard guard(observation_lock);
  replacement.reset(std::exchange(queue_log, replacement.release()));
  queue_uses = 0;
  observation.heap_budget_nanoseconds = kHeapBudgetNanoseconds;
  observation.follows_queues = true;
}

std::vector<QueueConsumers> end_observation() {
  std::unique_ptr<QueueLog> log;
  {
    const LockGuard guard(observation_lock);
    observation.heap_budget_nanoseconds = 0;
    observation.follows_queues = false;
    log.reset(std::exchange(queue_log, nullptr));
  }
  std::vector<QueueConsumers> queues;
  if (!log) return queues;
  for (const auto& [key, uses] : *log) {
    const auto [queue, thread_id] = key;
    if (uses.has_put || uses.takes < 2) continue;
    if (queues.empty() || queues.back().queue != queue) queues.push_back({.queue = queue, .first_thread = thread_id});
    ++queues.back().threads;
    queues.back().items += uses.takes;
  }
  return queues;
}

}  // namespace bobbin::detail
