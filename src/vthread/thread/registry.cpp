#include "vthread/thread/registry.hpp"

#include <algorithm>
#include <bit>

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostShards = 128;

// For a count with one writer at a time. Release pairs with ThreadRegistry::counts().
template <class T>
void add_to(std::atomic<T>& count, int change) noexcept {
  count.store(count.load(std::memory_order_relaxed) + static_cast<T>(change), std::memory_order_release);
}

}  // namespace

void RegistryShard::add(ThreadControl& thread) noexcept {
  thread.shard = this;
  const LockGuard guard(lock_);
  threads_.push_back(thread);
  add_to(started_, 1);
}

bool RegistryShard::remove(ThreadControl& thread) noexcept {
  const LockGuard guard(lock_);
  if (cursor_ == &thread) cursor_ = IntrusiveList<InRegistry>::next(thread);
  if (thread.is_in_sweep_queue) {
    to_sweep_.remove(thread);
    add_to(to_sweep_count_, -1);
  }
  threads_.remove(thread);
  add_to(ended_, 1);
  return threads_.empty();
}

void RegistryShard::for_each_in_batches(FunctionRef<bool(ThreadControl&)> visit, FunctionRef<void()> pause) {
  std::uint64_t left = 0;  // new threads join at the back, and without a bound could keep this from ending
  {
    const LockGuard guard(lock_);
    cursor_ = threads_.front();
    left = started_ - ended_;
  }
  while (left > 0) {
    {
      const LockGuard guard(lock_);
      for (bool goes_on = true; goes_on && left > 0; --left) {
        InRegistry* thread = cursor_;
        if (thread == nullptr) continue;
        cursor_ = IntrusiveList<InRegistry>::next(*thread);
        goes_on = visit(static_cast<ThreadControl&>(*thread));
      }
    }
    pause();
  }
}

void RegistryShard::for_each(FunctionRef<void(ThreadControl&)> visit) {
  const LockGuard guard(lock_);
  for (InRegistry& thread : threads_) visit(static_cast<ThreadControl&>(thread));
}

void RegistryShard::with_lock(FunctionRef<void()> action) {
  const LockGuard guard(lock_);
  action();
}

void RegistryShard::add_to_sweep_queue(ThreadControl& thread) noexcept {
  const LockGuard guard(lock_);
  thread.is_in_sweep_queue = true;
  to_sweep_.push_back(thread);
  add_to(to_sweep_count_, 1);
}

void RegistryShard::take_from_sweep_queue(std::size_t count, FunctionRef<bool(ThreadControl&)> take) noexcept {
  const LockGuard guard(lock_);
  for (; count > 0 && !to_sweep_.empty(); --count) {
    auto& thread = static_cast<ThreadControl&>(*to_sweep_.pop_front());
    if (take(thread)) {
      thread.is_in_sweep_queue = false;
      add_to(to_sweep_count_, -1);
    } else {
      to_sweep_.push_back(thread);
    }
  }
}

ThreadRegistry::ThreadRegistry(std::size_t carriers) : shards_(std::min(std::bit_ceil(2 * carriers), kMostShards)) {}

// Reads all the ends before any start. So each end that is counted has its start counted too, and the starts of the
// threads that it started. Otherwise `alive` could be 0 while a thread that was started meanwhile still runs.
ThreadRegistry::Counts ThreadRegistry::counts() const noexcept {
  std::uint64_t ended = 0;
  std::uint64_t started = 0;
  for (const RegistryShard& shard : shards_) ended += shard.ended_.load(std::memory_order_acquire);
  for (const RegistryShard& shard : shards_) started += shard.started_.load(std::memory_order_acquire);
  return {.started = started, .alive = started - ended};
}

void ThreadRegistry::with_all_locked(FunctionRef<void()> action) {
  const auto lock_from = [&](const auto& self, std::size_t index) -> void {
    if (index == shards_.size()) {
      action();
    } else {
      shards_[index].with_lock([&] { self(self, index + 1); });
    }
  };
  lock_from(lock_from, 0);
}

}  // namespace bobbin::detail
