#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bobbin::detail {

/// What a thread waits for. Every park states one.
enum class WaitReason : std::uint8_t {
  kNone,
  kSleep,
  kJoin,
  kMutex,
  kSharedMutex,
  kCondition,
  kSemaphore,
  kLatch,
  kBarrier,
  kQueue,
  kTask,
  kRoom,
  kTermination,
  kSignal,
  kOffload,
  kReadable,
  kWritable,
  kManualClock,
  kFuture,
  kFork,
  kScope,
  kPthreadMutex,
  kPthreadRwlock,
  kInitializer,
  kFutex,
  kDescriptors,
  kChild,
  kFileLock,
  kSpare,
  kSpinLock,
  kStreamLock,
  kCompletions,
  kRetry,
  kResource,
  kBacklog,  // the last
};

inline constexpr std::size_t kWaitReasons = static_cast<std::size_t>(WaitReason::kBacklog) + 1;

/// Completes "waiting for ...".
constexpr std::string_view name_of(WaitReason reason) noexcept {
  switch (reason) {
    case WaitReason::kNone:
      return "nothing";
    case WaitReason::kSleep:
      return "a sleep to end";
    case WaitReason::kJoin:
      return "a thread to end";
    case WaitReason::kMutex:
      return "a mutex";
    case WaitReason::kSharedMutex:
      return "a shared mutex";
    case WaitReason::kCondition:
      return "a condition variable";
    case WaitReason::kSemaphore:
      return "a semaphore";
    case WaitReason::kLatch:
      return "a latch";
    case WaitReason::kBarrier:
      return "a barrier";
    case WaitReason::kQueue:
      return "a queue";
    case WaitReason::kTask:
      return "a task to run";
    case WaitReason::kRoom:
      return "room in an executor";
    case WaitReason::kTermination:
      return "an executor to terminate";
    case WaitReason::kSignal:
      return "a signal";
    case WaitReason::kOffload:
      return "a call on another thread";
    case WaitReason::kReadable:
      return "a descriptor to become readable";
    case WaitReason::kWritable:
      return "a descriptor to become writable";
    case WaitReason::kManualClock:
      return "timers to be armed";
    case WaitReason::kFuture:
      return "a future";
    case WaitReason::kFork:
      return "a forked task";
    case WaitReason::kScope:
      return "the forks of a scope";
    case WaitReason::kPthreadMutex:
      return "a pthread mutex";
    case WaitReason::kPthreadRwlock:
      return "a pthread rwlock";
    case WaitReason::kInitializer:
      return "an initializer";
    case WaitReason::kFutex:
      return "a futex";
    case WaitReason::kDescriptors:
      return "any of its descriptors to become ready";
    case WaitReason::kChild:
      return "a child process";
    case WaitReason::kFileLock:
      return "a lock on a file";
    case WaitReason::kSpare:
      return "a place for a long call";
    case WaitReason::kSpinLock:
      return "a spin lock";
    case WaitReason::kStreamLock:
      return "the lock of a stdio stream";
    case WaitReason::kCompletions:
      return "any future of a Completions";
    case WaitReason::kRetry:
      return "the pause before a retry to end";
    case WaitReason::kResource:
      return "a resource";
    case WaitReason::kBacklog:
      return "room in a listener's backlog";
  }
  return "something unknown";
}

}  // namespace bobbin::detail
