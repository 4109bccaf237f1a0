#include "diag/dump/deadlocks.hpp"

#include <algorithm>
#include <unordered_map>

namespace bobbin::detail {
namespace {

// For each thread, the indices of the threads that it needs before it can go on.
using WaitForGraph = std::vector<std::vector<std::size_t>>;

// These locks throw at a thread that locks them twice. So a waiter that holds one is about to be woken by the last
// owner.
bool has_been_handed_its_lock(const ThreadSnapshot& thread) noexcept {
  return thread.owner == thread.id &&
         (thread.wait.reason == WaitReason::kMutex || thread.wait.reason == WaitReason::kSharedMutex);
}

WaitForGraph needs_of_threads(const Snapshot& snapshot, FunctionRef<bool(const ThreadSnapshot&)> counts) {
  std::unordered_map<const void*, const Container*> awaited;
  for (const Container& container : snapshot.containers) {
    if (container.executor && container.executor->awaited_as) awaited[container.executor->awaited_as] = &container;
  }
  WaitForGraph needs(snapshot.threads.size());
  for (std::size_t index = 0; index < needs.size(); ++index) {
    const ThreadSnapshot& thread = snapshot.threads[index];
    if (!counts(thread)) continue;
    const auto need = [&](std::uint64_t id) {
      const ThreadSnapshot* other = id != 0 ? snapshot.find(id) : nullptr;
      if (other != nullptr) needs[index].push_back(static_cast<std::size_t>(other - snapshot.threads.data()));
    };
    need(snapshot.holding_up(thread));
    if (thread.wait.is_timed) continue;
    if (!has_been_handed_its_lock(thread)) need(thread.owner);
    const auto group = thread.state == ThreadState::kWaiting ? awaited.find(thread.wait.object) : awaited.end();
    if (group != awaited.end()) std::ranges::for_each(group->second->busy, need);
  }
  return needs;
}

// Removes the edges of every node that can go on. A thread can once all that it needs can, and a queue once any of its
// executor's threads can. In `needs`, the first `threads` nodes are threads and the rest are queues.
void keep_only_stuck(WaitForGraph& needs, std::size_t threads) {
  WaitForGraph needed_by(needs.size());
  std::vector<std::size_t> missing(needs.size());
  std::vector<std::size_t> free;
  for (std::size_t index = 0; index < needs.size(); ++index) {
    for (const std::size_t other : needs[index]) needed_by[other].push_back(index);
    missing[index] = index < threads ? needs[index].size() : 1;
    if (missing[index] == 0) free.push_back(index);
  }
  while (!free.empty()) {
    const std::size_t index = free.back();
    free.pop_back();
    needs[index].clear();
    for (const std::size_t other : needed_by[index]) {
      if (missing[other] == 1) free.push_back(other);
      if (missing[other] > 0) --missing[other];
    }
  }
}

// A thread that waits for a queued task needs that queue, which needs the executor's threads.
WaitForGraph needs_with_queues(const Snapshot& snapshot, FunctionRef<bool(const ThreadSnapshot&)> counts) {
  WaitForGraph needs = needs_of_threads(snapshot, counts);
  std::unordered_map<std::size_t, std::size_t> queues;
  for (std::size_t index = 0; index < snapshot.threads.size(); ++index) {
    const ThreadSnapshot& thread = snapshot.threads[index];
    if (thread.awaited_queue == 0 || thread.wait.is_timed || !counts(thread)) continue;
    const auto [queue, is_new] = queues.try_emplace(thread.awaited_queue, needs.size());
    if (is_new) needs.push_back(snapshot.containers[thread.awaited_queue].threads);
    needs[index].push_back(queue->second);
  }
  if (!queues.empty()) keep_only_stuck(needs, snapshot.threads.size());
  return needs;
}

// Tarjan's strongly connected components, without recursion, since a chain of joins can be as long as there are
// threads.
class CycleFinder {
 public:
  explicit CycleFinder(WaitForGraph needs) : needs_(std::move(needs)), lowest_(needs_.size(), kUnseen) {}

  std::vector<std::vector<std::size_t>> find() {
    for (std::size_t root = 0; root < needs_.size(); ++root) {
      if (lowest_[root] == kUnseen) enter(root);
      while (!path_.empty()) step();
    }
    return std::move(cycles_);
  }

 private:
  static constexpr std::size_t kFinished = SIZE_MAX;
  static constexpr std::size_t kUnseen = SIZE_MAX - 1;

  struct Visit {
    std::size_t thread;
    std::size_t place;  // in `open_`
    std::size_t next_need;
  };

  void enter(std::size_t thread) {
    lowest_[thread] = open_.size();
    path_.push_back({.thread = thread, .place = open_.size(), .next_need = 0});
    open_.push_back(thread);
  }

  void step() {
    Visit& visit = path_.back();
    const std::vector<std::size_t>& needs = needs_[visit.thread];
    if (visit.next_need == needs.size()) {
      if (lowest_[visit.thread] == visit.place) close_component(visit);
      path_.pop_back();
    } else if (const std::size_t other = needs[visit.next_need]; lowest_[other] == kUnseen) {
      enter(other);
    } else {
      lowest_[visit.thread] = std::min(lowest_[visit.thread], lowest_[other]);
      ++visit.next_need;
    }
  }

  void close_component(const Visit& first) {
    const auto start = open_.begin() + static_cast<std::ptrdiff_t>(first.place);
    const bool needs_itself = std::ranges::count(needs_[first.thread], first.thread) != 0;
    if (open_.end() - start > 1 || needs_itself) cycles_.emplace_back(start, open_.end());
    std::for_each(start, open_.end(), [&](std::size_t thread) { lowest_[thread] = kFinished; });
    open_.erase(start, open_.end());
  }

  WaitForGraph needs_;
  std::vector<std::size_t> lowest_;  // the lowest place in `open_` that a thread is known to reach
  std::vector<std::size_t> open_;    // entered, and in no component yet
  std::vector<Visit> path_;
  std::vector<std::vector<std::size_t>> cycles_;
};

}  // namespace

std::vector<std::vector<std::uint64_t>> find_deadlocks(const Snapshot& snapshot,
                                                       FunctionRef<bool(const ThreadSnapshot&)> counts) {
  std::vector<std::vector<std::uint64_t>> deadlocks;
  for (const std::vector<std::size_t>& cycle : CycleFinder(needs_with_queues(snapshot, counts)).find()) {
    std::vector<std::uint64_t>& ids = deadlocks.emplace_back();
    for (const std::size_t index : cycle) {
      if (index < snapshot.threads.size()) ids.push_back(snapshot.threads[index].id);
    }
    std::ranges::rotate(ids, std::ranges::min_element(ids));
  }
  return deadlocks;
}

bool all_need(const Snapshot& snapshot, const std::vector<std::uint64_t>& threads, std::uint64_t needed) {
  const WaitForGraph needs = needs_of_threads(snapshot, [](const ThreadSnapshot&) { return true; });
  WaitForGraph needed_by(needs.size());
  std::vector<std::size_t> to_visit;
  for (std::size_t index = 0; index < needs.size(); ++index) {
    for (const std::size_t other : needs[index]) needed_by[other].push_back(index);
    const ThreadSnapshot& thread = snapshot.threads[index];
    const bool awaits_result = thread.wait.reason == WaitReason::kFuture || thread.wait.reason == WaitReason::kFork;
    if (thread.id == needed || (awaits_result && !thread.wait.is_timed && thread.owner == 0)) to_visit.push_back(index);
  }
  std::vector<bool> is_dependent(needs.size());
  while (!to_visit.empty()) {
    const std::size_t index = to_visit.back();
    to_visit.pop_back();
    if (is_dependent[index]) continue;
    is_dependent[index] = true;
    to_visit.insert(to_visit.end(), needed_by[index].begin(), needed_by[index].end());
  }
  return std::ranges::all_of(threads, [&](std::uint64_t id) {
    const ThreadSnapshot* thread = snapshot.find(id);
    return thread == nullptr || is_dependent[static_cast<std::size_t>(thread - snapshot.threads.data())];
  });
}

}  // namespace bobbin::detail
