// Nothing is stopped. The lock of a shard of the registry keeps its threads and their stacks alive, but they go on
// running. It is held only to copy a few of them at a time, since threads that start or end need it too.

#include <unordered_map>
#include <utility>

#include "diag/census.hpp"
#include "diag/ignored_stop.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kWordsAtOnce = 16'384;
constexpr std::size_t kThreadsAtOnce = 128;
constexpr int kAttemptsToCopy = 3;

// The carrier that is running `thread`, or null.
Carrier* mounting_carrier(const ThreadControl& thread) noexcept {
  Carrier* last = thread.carrier.load(std::memory_order_acquire);
  return last != nullptr && last->heartbeat().running() == &thread ? last : nullptr;
}

class SchedulerCensus {
 public:
  SchedulerCensus(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked) noexcept
      : snapshot_(snapshot), stacks_(stacks), parked_(parked), container_(snapshot.containers.size()) {}

  void take(SchedulerCore& scheduler) {
    const SchedulerStats stats = scheduler.stats();
    const std::size_t expected = snapshot_.threads.size() + stats.threads;
    snapshot_.threads.reserve(expected + (expected / 8));  // growing would take long, and under a shard's lock
    snapshot_.containers.push_back(
        {.name = scheduler.name(), .has_no_spare_left = scheduler.options().max_spares == stats.spares});
    for (Carrier* carrier : scheduler.carriers()) {
      if (carrier->is_running()) static_cast<void>(index_of(*carrier));
    }
    for (RegistryShard& shard : scheduler.registry().shards()) {
      shard.tour([&](const ThreadControl& thread) { return visit(thread); }, [&] { unwind_copies(); });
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
    ThreadSnapshot& entry = snapshot_.threads.emplace_back(
        ThreadSnapshot{.id = thread.context.id,
                       .name = thread.context.name != nullptr ? *thread.context.name : std::string(),
                       .state = ThreadState::kFresh,
                       .scheduler = container_,
                       .libc_id = thread.execution.kernel_id(),
                       .control = &thread,
                       .ended = &thread.ended});
    StackImage image;
    if (thread.carrier.load(std::memory_order_acquire) == nullptr) {
      entry.body = thread.body.load(std::memory_order_relaxed);
    } else {
      read_begun(thread, entry, image);
    }
    words_ += image.words.size();
    copies_.emplace_back(snapshot_.threads.size() - 1, std::move(image));
    return words_ < kWordsAtOnce && copies_.size() < kThreadsAtOnce;
  }

  void read_begun(const ThreadControl& thread, ThreadSnapshot& entry, StackImage& image) {
    for (int attempt = 0; attempt < kAttemptsToCopy && !try_read(thread, entry, image); ++attempt) image = {};
    if (!uses_pthread_contexts && thread.frozen.words() == nullptr) entry.libc_id = thread.stack.block().id();
    if (entry.is_mounted) {
      snapshot_.carriers[*entry.carrier].mounted = entry.id;
      snapshot_.carriers[*entry.carrier].running_kernel_id = uses_pthread_contexts ? entry.libc_id : 0;
    }
    if (entry.is_mounted || (entry.state == ThreadState::kWaiting && thread.ignores_stop())) {
      entry.stopped_at = read_stop_request(static_cast<const void*>(&thread.context.stop));
    }
  }

  // Returns false if the thread is seen to have moved meanwhile.
  bool try_read(const ThreadControl& thread, ThreadSnapshot& entry, StackImage& image) {
    const void* const saved = thread.execution.saved_registers();
    const Deadline left_at = thread.left_at.load(std::memory_order_relaxed);
    Carrier* const carrier = mounting_carrier(thread);
    entry.is_mounted = carrier != nullptr;
    entry.is_in_call = entry.is_mounted && carrier->heartbeat().is_in_call();
    entry.carrier = entry.is_mounted ? std::optional(index_of(*carrier)) : std::nullopt;
    entry.pinned_by = thread.context.pinned_by.load(std::memory_order_relaxed);
    entry.wait = thread.wait_status();
    entry.progress = static_cast<std::uint64_t>(left_at.time_since_epoch().count());
    if (entry.is_mounted) {
      // On its way into a park or out of one, it does not keep the carrier.
      entry.state = thread.is_blocked() ? ThreadState::kWaiting : ThreadState::kRunning;
      const Deadline held_since = carrier->heartbeat().held_since.load(std::memory_order_relaxed);
      entry.since = held_since != kNever ? std::optional(held_since) : std::nullopt;
      entry.stack_memory = thread.stack.memory();
      return !thread.is_parked();
    }
    const bool has_run = left_at != Deadline();
    entry.state = thread.is_parked() ? ThreadState::kWaiting : ThreadState::kReady;
    entry.since = has_run ? std::optional(left_at) : std::nullopt;
    if (has_run && saved != nullptr && parked_ == ParkedStacks::kRead) {
      image = copy_suspended_stack(saved, thread.stack.memory(), thread.frozen.words());
    }
    order_reads();
    return mounting_carrier(thread) == nullptr && thread.execution.saved_registers() == saved &&
           thread.wait_status() == entry.wait;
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

void count_virtual_threads(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked) {
  SchedulerCore::inspect_each(
      [&](SchedulerCore& scheduler) { SchedulerCensus(snapshot, stacks, parked).take(scheduler); });
}

}  // namespace bobbin::detail
