#include <map>
#include <unordered_map>
#include <utility>

#include "diag/census.hpp"
#include "diag/inventory.hpp"
#include "diag/stack_image.hpp"
#include "diag/wording.hpp"
#include "hooks/lock_owners.hpp"
#include "park/wait_queue.hpp"
#include "pool/service_core.hpp"

namespace bobbin::detail {
namespace {

using ThreadsByObject = std::unordered_map<const void*, std::uint64_t>;

struct ListedExecutor {
  Container container;
  std::vector<ExecutorMember> members;
};

std::map<std::uint64_t, ListedExecutor> executors_by_id() {
  std::map<std::uint64_t, ListedExecutor> executors;
  ServiceCore::for_each([&](const ServiceCore& core) {
    const ExecutorProfile profile = core.profile();
    auto& [container, members] = executors[profile.id];
    container.name = profile.name;
    container.executor = profile;
    container.queued = profile.kind != ExecutorKind::kScope ? core.stats().queued : 0;
    members = core.members();
  });
  return executors;
}

// Returns the threads that are to settle futures.
ThreadsByObject add_executors(Snapshot& snapshot) {
  ThreadsByObject fresh;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    if (thread.body != nullptr) fresh[thread.body] = thread.id;
  }
  ThreadsByObject settlers;
  for (auto& [id, executor] : executors_by_id()) {
    auto& [container, members] = executor;
    for (const ExecutorMember& member : members) {
      const auto unbegun = fresh.find(member.body);
      const ThreadSnapshot* thread = snapshot.find(unbegun != fresh.end() ? unbegun->second : member.thread_id);
      if (thread == nullptr) continue;
      snapshot.threads[static_cast<std::size_t>(thread - snapshot.threads.data())].container =
          snapshot.containers.size();
      if (member.has_task) container.busy.push_back(thread->id);
      if (member.future != nullptr) settlers[member.future] = thread->id;
    }
    snapshot.containers.push_back(std::move(container));
  }
  return settlers;
}

// A scope lies in the one that its owner opened before it, or else where its owner is.
void nest_scopes(Snapshot& snapshot) {
  std::unordered_map<std::uint64_t, std::size_t> last_opened;
  for (std::size_t index = 0; index < snapshot.containers.size(); ++index) {
    Container& scope = snapshot.containers[index];
    const ThreadSnapshot* owner = scope.executor ? snapshot.find(scope.executor->owner) : nullptr;
    if (owner == nullptr) continue;
    scope.parent = std::exchange(last_opened.try_emplace(owner->id, owner->container).first->second, index);
  }
}

// A free lock stays free until the waiter that was woken for it has run.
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

std::uint64_t holder_of(const WaitStatus& wait) noexcept {
  const auto lock = reinterpret_cast<std::uintptr_t>(wait.object);
  if (wait.reason == WaitReason::kPthreadMutex) return read_own<std::uint64_t>(lock + kMutexOwnerOffset).value_or(0);
  // A rwlock is aligned, and a writer that waits at its gate waits for its second word.
  if (wait.reason == WaitReason::kPthreadRwlock) {
    return read_own<std::uint64_t>(lock - (lock % alignof(std::uint64_t)) + kRwlockWriterOffset).value_or(0);
  }
  return find_owner(wait.object);
}

void find_owners(Snapshot& snapshot, ThreadsByObject known) {
  known.merge(next_holders(snapshot));
  known.merge(joined_threads(snapshot));
  for (ThreadSnapshot& thread : snapshot.threads) {
    if (thread.state != ThreadState::kWaiting) continue;
    thread.owner = holder_of(thread.wait);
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
