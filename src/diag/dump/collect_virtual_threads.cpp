// A registry shard is locked only to copy a few threads at a time, since threads need that lock to start or end.

#include <unordered_map>
#include <utility>

#include "diag/dump/ignored_stop.hpp"
#include "diag/dump/lock_holders.hpp"
#include "diag/dump/snapshot_steps.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kWordsAtOnce = 16'384;
constexpr std::size_t kThreadsAtOnce = 128;

// Only its waiter keeps a lock alive, so what is read there counts only if the wait is still on afterwards.
std::uint64_t holder_of_awaited_lock(const ThreadControl& thread, const ThreadSnapshot& seen) noexcept {
  if (seen.state != ThreadState::kWaiting || !is_for_lock(seen.wait)) return 0;
  const std::uint64_t holder = holder_of(seen.wait).id;
  order_reads();
  const auto left_at = thread.left_at.load(std::memory_order_relaxed).time_since_epoch().count();
  return thread.wait_status() == seen.wait && static_cast<std::uint64_t>(left_at) == seen.progress ? holder : 0;
}

class VirtualThreadCollector {
 public:
  VirtualThreadCollector(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked) noexcept
      : snapshot_(snapshot), stacks_(stacks), parked_(parked), container_(snapshot.containers.size()) {}

  void collect(SchedulerCore& scheduler) {
    const SchedulerStats stats = scheduler.stats();
    const std::size_t expected = snapshot_.threads.size() + stats.threads;
    snapshot_.threads.reserve(expected + (expected / 8));  // or it would reallocate under a shard's lock
    snapshot_.containers.push_back(
        {.name = scheduler.name(), .has_no_spare_left = scheduler.options().max_spares == stats.spares});
    for (Carrier* carrier : scheduler.carriers()) {
      if (carrier->is_running()) static_cast<void>(index_of(*carrier));
    }
    for (RegistryShard& shard : scheduler.registry().shards()) {
      shard.for_each_in_batches([&](const ThreadControl& thread) { return visit(thread); }, [&] { unwind_copies(); });
    }
  }

 private:
  std::size_t index_of(Carrier& carrier) {
    const auto [known, is_new] = carriers_.try_emplace(&carrier, snapshot_.carriers.size());
    if (is_new) {
      snapshot_.carriers.push_back({.name = carrier.name(),
                                    .container = container_,
                                    .kernel_id = carrier.own_kernel_id(),
                                    .is_stuck = carrier.heartbeat().is_stalled.load(std::memory_order_relaxed)});
    }
    return known->second;
  }

  // Returns whether there is room for more copies.
  bool visit(const ThreadControl& thread) {
    auto [found, image, carrier] = sample_virtual_thread(thread, parked_);
    ThreadSnapshot& entry = snapshot_.threads.emplace_back(std::move(found));
    entry.scheduler = container_;
    entry.owner = holder_of_awaited_lock(thread, entry);
    if (carrier != nullptr) {
      entry.carrier = index_of(*carrier);
      snapshot_.carriers[*entry.carrier].mounted = entry.id;
      snapshot_.carriers[*entry.carrier].running_kernel_id = uses_pthread_contexts ? thread.execution.kernel_id() : 0;
    }
    if (entry.is_mounted || (entry.state == ThreadState::kWaiting && thread.ignores_stop())) {
      entry.stopped_at = read_stop_request(static_cast<const void*>(&thread.context.stop));
    }
    words_ += image.words.size();
    copies_.emplace_back(snapshot_.threads.size() - 1, std::move(image));
    return words_ < kWordsAtOnce && copies_.size() < kThreadsAtOnce;
  }

  void unwind_copies() {
    for (const auto& [index, image] : copies_) snapshot_.threads[index].stack = stacks_.add(image);
    copies_.clear();
    words_ = 0;
  }

  Snapshot& snapshot_;
  StackTable& stacks_;
  ParkedStacks parked_;
  std::size_t container_;
  std::unordered_map<const Carrier*, std::size_t> carriers_;
  std::vector<std::pair<std::size_t, StackImage>> copies_;
  std::size_t words_ = 0;
};

}  // namespace

void collect_virtual_threads(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked) {
  SchedulerCore::inspect_each(
      [&](SchedulerCore& scheduler) { VirtualThreadCollector(snapshot, stacks, parked).collect(scheduler); });
}

}  // namespace bobbin::detail
