#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "diag/dump/snapshot_steps.hpp"
#include "diag/monitor/inventory.hpp"
#include "diag/wording.hpp"
#include "executor/scope_threads.hpp"
#include "pool/service/service_core.hpp"

namespace bobbin::detail {
namespace {

using ThreadsByObject = std::unordered_map<const void*, std::uint64_t>;

struct ListedExecutor {
  Container container;
  std::vector<WorkerInfo> workers;
  std::vector<const void*> awaited_in_queue;  // futures of queued tasks; filled only if is_held_up()
};

// Whether the executor has all the threads that it will start, and each waits inside a task.
bool is_held_up(const Snapshot& snapshot, const ExecutorInfo& info, const std::vector<WorkerInfo>& workers) {
  const bool never_grows = info.kind == ExecutorKind::kThreadPool && info.growth != Growth::kBeforeQueueing &&
                           info.queue_capacity == kUnbounded;
  const auto waits = [&](const WorkerInfo& worker) {
    const ThreadSnapshot* thread = worker.has_task ? snapshot.find(worker.thread_id) : nullptr;
    return thread != nullptr && (thread->state == ThreadState::kWaiting || thread->state == ThreadState::kBlocked);
  };
  const std::size_t most = never_grows ? std::max<std::size_t>(info.core_size, 1) : info.max_size;
  return workers.size() >= most && std::ranges::all_of(workers, waits);
}

std::map<std::uint64_t, ListedExecutor> executors_by_id(const Snapshot& snapshot) {
  std::unordered_set<const void*> awaited;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    if (thread.wait.reason == WaitReason::kFuture) awaited.insert(thread.wait.object);
  }
  std::map<std::uint64_t, ListedExecutor> executors;
  ServiceCore::for_each([&](const ServiceCore& core) {
    const ExecutorInfo info = core.info();
    auto& [container, workers, awaited_in_queue] = executors[info.id];
    container.name = info.name;
    container.executor = info;
    container.queued = core.stats().queued;
    workers = core.workers();
    if (container.queued == 0 || awaited.empty() || !is_held_up(snapshot, info, workers)) return;
    core.for_each_queued([&, &found = awaited_in_queue](const JobNode& job) {
      if (awaited.contains(job.future())) found.push_back(job.future());
    });
  });
  ScopeThreads::for_each([&](const ExecutorInfo& info, const std::vector<WorkerInfo>& workers) {
    ListedExecutor& scope = executors[info.id];
    scope.container.name = info.name;
    scope.container.executor = info;
    scope.workers = workers;
  });
  return executors;
}

// Returns, for each running task's future, the thread that will settle it.
ThreadsByObject add_executors(Snapshot& snapshot) {
  ThreadsByObject unstarted;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    if (thread.body != nullptr) unstarted[thread.body] = thread.id;
  }
  ThreadsByObject settlers;
  std::unordered_map<const void*, std::size_t> queues;
  for (auto& [id, executor] : executors_by_id(snapshot)) {
    auto& [container, workers, awaited_in_queue] = executor;
    for (const void* future : awaited_in_queue) queues[future] = snapshot.containers.size();
    for (const WorkerInfo& worker : workers) {
      const auto found = unstarted.find(worker.body);
      const ThreadSnapshot* thread = snapshot.find(found != unstarted.end() ? found->second : worker.thread_id);
      if (thread == nullptr) continue;
      snapshot.threads[static_cast<std::size_t>(thread - snapshot.threads.data())].container =
          snapshot.containers.size();
      if (worker.has_task) container.busy.push_back(thread->id);
      if (worker.future != nullptr) settlers[worker.future] = thread->id;
    }
    snapshot.containers.push_back(std::move(container));
  }
  for (ThreadSnapshot& thread : snapshot.threads) {
    const bool awaits_future = thread.state == ThreadState::kWaiting && thread.wait.reason == WaitReason::kFuture;
    if (const auto queue = queues.find(thread.wait.object); awaits_future && queue != queues.end()) {
      thread.awaited_queue = queue->second;
    }
  }
  return settlers;
}

// A scope's parent is the scope that its owner opened before it, or else its owner's container.
void nest_scopes(Snapshot& snapshot) {
  std::unordered_map<std::uint64_t, std::size_t> last_opened;
  for (std::size_t index = 0; index < snapshot.containers.size(); ++index) {
    Container& scope = snapshot.containers[index];
    const ThreadSnapshot* owner = scope.executor ? snapshot.find(scope.executor->owner) : nullptr;
    if (owner == nullptr) continue;
    scope.parent = std::exchange(last_opened.try_emplace(owner->id, owner->container).first->second, index);
  }
}

// A lock has no owner until the waiter that was woken for it runs, so the other waiters really wait for that thread.
ThreadsByObject next_holders(const Snapshot& snapshot) {
  ThreadsByObject holders;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    const bool wants_lock = thread.wait.reason == WaitReason::kMutex || thread.wait.reason == WaitReason::kSharedMutex;
    if (wants_lock && thread.state == ThreadState::kReady) holders[thread.wait.object] = thread.id;
  }
  return holders;
}

ThreadsByObject joined_threads(const Snapshot& snapshot) {
  ThreadsByObject joined;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    if (thread.wait.reason == WaitReason::kJoin) joined[thread.wait.object] = 0;
  }
  for (const ThreadSnapshot& thread : snapshot.threads) {
    for (const void* object : {thread.control, thread.ended}) {
      if (object != nullptr && joined.contains(object)) joined[object] = thread.id;
    }
  }
  return joined;
}

void find_owners(Snapshot& snapshot, ThreadsByObject known) {
  known.merge(next_holders(snapshot));
  known.merge(joined_threads(snapshot));
  for (ThreadSnapshot& thread : snapshot.threads) {
    if (thread.state != ThreadState::kWaiting) continue;
    const auto found = known.find(thread.wait.object);
    if (thread.owner == 0 && found != known.end()) thread.owner = found->second;
  }
}

void name_components(Snapshot& snapshot) {
  snapshot.components = list_components();
  std::unordered_map<const void*, const ComponentReport*> by_object;
  for (const ComponentReport& component : snapshot.components) {
    for (const void* object : component.objects) by_object[object] = &component;
  }
  for (ThreadSnapshot& thread : snapshot.threads) {
    const auto found =
        thread.wait.reason == WaitReason::kResource ? by_object.find(thread.wait.object) : by_object.end();
    if (found != by_object.end()) thread.component = label_of_component(*found->second);
  }
}

}  // namespace

void relate_threads(Snapshot& snapshot) {
  find_owners(snapshot, add_executors(snapshot));
  nest_scopes(snapshot);
  name_components(snapshot);
  for (std::size_t index = 0; index < snapshot.threads.size(); ++index) {
    snapshot.containers[snapshot.threads[index].container].threads.push_back(index);
  }
}

}  // namespace bobbin::detail
