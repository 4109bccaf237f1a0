#include "diag/dump/snapshot.hpp"

#include <algorithm>

#include "base/futex.hpp"
#include "diag/dump/deadlocks.hpp"
#include "diag/dump/snapshot_steps.hpp"

namespace bobbin::detail {
namespace {

// Several watchdog ticks, since a virtual thread's `progress` is a time that is only accurate to one tick.
constexpr std::chrono::milliseconds kTimeToConfirm{30};

Snapshot read_threads(StackTable& stacks, ParkedStacks parked) {
  Snapshot snapshot;
  collect_virtual_threads(snapshot, stacks, parked);
  collect_platform_threads(snapshot, stacks);
  snapshot.date = std::chrono::system_clock::now();
  snapshot.time = real_now();
  std::ranges::sort(snapshot.threads, {}, &ThreadSnapshot::id);
  relate_threads(snapshot);
  return snapshot;
}

// Threads are read at different moments, so a cycle may consist of waits that never overlapped. It is a deadlock only
// if none of its threads has moved by a second snapshot. The threads that hold up their carriers may differ between the
// two, unless they are in the cycle too.
std::vector<std::vector<std::uint64_t>> confirmed_deadlocks(const Snapshot& first, StackTable& stacks) {
  if (find_deadlocks(first, [](const ThreadSnapshot&) { return true; }).empty()) return {};
  pause_platform_thread(kTimeToConfirm);
  const Snapshot second = read_threads(stacks, ParkedStacks::kSkip);
  return find_deadlocks(first, [&](const ThreadSnapshot& thread) {
    const ThreadSnapshot* later = second.find(thread.id);
    if (later == nullptr || later->state != thread.state || later->progress != thread.progress ||
        later->is_mounted != thread.is_mounted) {
      return false;
    }
    // Only stacks show this wait, and the second snapshot has none.
    if (thread.state == ThreadState::kBlocked && thread.wait.reason == WaitReason::kInitializer) return true;
    return later->wait == thread.wait && later->owner == thread.owner &&
           (later->awaited_queue != 0) == (thread.awaited_queue != 0);
  });
}

}  // namespace

const ThreadSnapshot* Snapshot::find(std::uint64_t id) const noexcept {
  const auto found = std::ranges::lower_bound(threads, id, {}, &ThreadSnapshot::id);
  return found != threads.end() && found->id == id ? &*found : nullptr;
}

std::uint64_t Snapshot::holding_up(const ThreadSnapshot& thread) const noexcept {
  if (thread.is_mounted || !containers[thread.scheduler].has_no_spare_left) return 0;
  std::uint64_t chosen = 0;
  std::size_t holders = 0;
  bool may_one_leave = false;
  for (const CarrierSnapshot& carrier : carriers) {
    if (carrier.container != thread.scheduler) continue;
    const ThreadSnapshot* holder = carrier.is_stuck ? find(carrier.mounted) : nullptr;
    if (holder == nullptr) return 0;
    ++holders;
    may_one_leave |= holder->state == ThreadState::kRunning || holder->wait.is_timed;
    if (chosen == 0 || holder->owner == thread.id) chosen = holder->id;
  }
  return holders > 1 && may_one_leave ? 0 : chosen;  // one freed carrier would be enough
}

std::vector<std::size_t> Snapshot::containers_in_order() const {
  std::vector<std::vector<std::size_t>> children(containers.size());
  for (std::size_t index = containers.size() - 1; index > 0; --index) {
    children[containers[index].parent].push_back(index);
  }
  std::vector<std::size_t> order;
  for (std::vector<std::size_t> to_visit{0}; !to_visit.empty();) {
    order.push_back(to_visit.back());
    to_visit.pop_back();
    to_visit.insert(to_visit.end(), children[order.back()].begin(), children[order.back()].end());
  }
  return order;
}

Snapshot take_snapshot_without_stacks() {
  StackTable stacks;
  return read_threads(stacks, ParkedStacks::kSkip);
}

Snapshot take_snapshot() {
  StackTable stacks;
  Snapshot snapshot = read_threads(stacks, ParkedStacks::kRead);
  snapshot.stacks = stacks.symbolise();
  find_initializers_in_stacks(snapshot);
  snapshot.deadlocks = confirmed_deadlocks(snapshot, stacks);
  return snapshot;
}

}  // namespace bobbin::detail
