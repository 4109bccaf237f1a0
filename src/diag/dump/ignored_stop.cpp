#include "diag/dump/ignored_stop.hpp"

#include <bobbin/task/detail/stop_state.hpp>

#include "base/clock.hpp"
#include "diag/stacks/stack_image.hpp"

namespace bobbin::detail {

std::optional<Deadline> read_stop_request(const void* stop_slot) noexcept {
  const auto read_slot = [=] {
    return read_own<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stop_slot)).value_or(0);
  };
  const std::uintptr_t state = read_slot();
  if (state == 0) return std::nullopt;
  const Deadline time = read_own<Deadline>(StopState::address_of_request_time(state)).value_or(kNever);
  return time > Deadline() && time <= real_now() && read_slot() == state ? std::optional(time) : std::nullopt;
}

std::string_view fix_for_ignored_stop(const ThreadSnapshot& thread) noexcept {
  if (thread.state == ThreadState::kRunning) return "Call this_thread::throw_if_stop_requested() in the loop.";
  if (thread.state == ThreadState::kBlocked && thread.wait.object == nullptr) {
    return "Link bobbin::hooks, which ends a wait for a connection, or give the call a time limit from "
           "this_thread::deadline().";
  }
  switch (thread.wait.reason) {
    case WaitReason::kSleep:
      return "Use bobbin::this_thread::sleep_for(), or sleep under a bobbin::CancellableCalls.";
    case WaitReason::kReadable:
    case WaitReason::kWritable:
    case WaitReason::kDescriptors:
    case WaitReason::kChild:
    case WaitReason::kFileLock:
      return "In your own code, make the call under a bobbin::CancellableCalls, and handle ECANCELED. For a library, "
             "give it this_thread::deadline(), or cancel it from a callback of this_thread::stop_token().";
    case WaitReason::kMutex:
    case WaitReason::kSharedMutex:
      return "Take the lock with lock_interruptibly() or lock_shared_interruptibly().";
    case WaitReason::kJoin:
    case WaitReason::kFuture:
    case WaitReason::kFork:
    case WaitReason::kScope:
    case WaitReason::kTermination:
      return "Have the work that it waits for end on a stop too. A future's get() stops that work, and join() does "
             "not.";
    default:
      return "Give the library this_thread::deadline(), or cancel its call from a callback of "
             "this_thread::stop_token(). "
             "In your own code, use bobbin's waits.";
  }
}

bool awaits_stopped_work(const Snapshot& snapshot, const ThreadSnapshot& thread) noexcept {
  if (thread.state != ThreadState::kWaiting) return false;
  if (thread.wait.reason == WaitReason::kScope || thread.wait.reason == WaitReason::kFork) return true;
  const ThreadSnapshot* owner = snapshot.find(thread.owner);
  return (thread.wait.reason == WaitReason::kFuture || thread.wait.reason == WaitReason::kJoin) && owner != nullptr &&
         owner->stopped_at;
}

}  // namespace bobbin::detail
