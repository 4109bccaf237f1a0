// take_any holds all its queues' mutexes at once, so that finding them empty and entering their lines is one step.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <bobbin/sync/detail/queue_core.hpp>

#include "sync/queue_waiter.hpp"

namespace bobbin::detail {
namespace {

// Random, because taking turns would fall into step with a loop that makes several calls.
std::size_t random_below(std::size_t bound) noexcept {
  static constinit thread_local std::uint64_t state = 0;
  state = (state * 6364136223846793005U) + 1442695040888963407U;  // Knuth's linear congruential generator
  return ((state >> 32U) * bound) >> 32U;
}

}  // namespace

/// Holds the mutexes of several queues, taken in order of address, then signals those who were claimed meanwhile.
class QueueSelection : Immovable {
 public:
  explicit QueueSelection(std::span<QueueCore* const> queues) noexcept : queues_(queues) {
    for (QueueCore* queue = after(nullptr); queue != nullptr; queue = after(queue))
      lock_without_yielding(queue->mutex_);
  }

  ~QueueSelection() {
    for (QueueCore* queue = after(nullptr); queue != nullptr; queue = after(queue)) queue->mutex_.unlock();
    QueueWaiter::signal_all(claimed_);
  }

  [[nodiscard]] QueueCore::Taken pop() noexcept {
    const std::size_t first = random_below(queues_.size());
    for (std::size_t step = 0; step < queues_.size(); ++step) {
      const std::size_t index = (first + step) % queues_.size();
      if (QueueItem* item = queues_[index]->pop(claimed_)) return {.item = item, .index = index};
    }
    return {};
  }

 private:
  // The queue at the next higher address, so one that is named twice is visited once. The lists are short.
  [[nodiscard]] QueueCore* after(const QueueCore* previous) const noexcept {
    const std::less<const QueueCore*> below;
    QueueCore* next = nullptr;
    for (QueueCore* queue : queues_) {
      if (below(previous, queue) && (next == nullptr || below(queue, next))) next = queue;
    }
    return next;
  }

  std::span<QueueCore* const> queues_;
  IntrusiveList<QueueWaiter> claimed_;
};

QueueCore::Taken QueueCore::take_any(std::span<QueueCore* const> queues, const Patience& patience) {
  if (patience) yield_if_slice_is_over();
  for (QueueEnd end = QueueEnd::kBack;; end = QueueEnd::kFront) {
    std::unique_ptr<QueueWaiter> self;
    std::vector<QueuePlace> places;
    {
      QueueSelection selection(queues);
      if (const Taken taken = selection.pop(); taken.item != nullptr) return taken;
      const auto open = std::ranges::count_if(queues, [](const QueueCore* queue) { return !queue->closed_; });
      if (open == 0 || !patience) return {};
      self = std::make_unique<QueueWaiter>();
      self->open_places.store(static_cast<std::size_t>(open), std::memory_order_relaxed);
      places.resize(queues.size());
      for (std::size_t index = 0; index < queues.size(); ++index) {
        QueueCore& queue = *queues[index];
        if (!queue.closed_) places[index].enter(*self, queue, queue.takers_, end);
      }
    }
    if (!self->wait(places, queues.front(), *patience)) throw_take_timed_out();
    if (self->outcome != QueueWaiter::Outcome::kFailed) {
      return {.item = self->item, .index = static_cast<std::size_t>(self->claimed_at - places.data())};
    }
  }
}

}  // namespace bobbin::detail
