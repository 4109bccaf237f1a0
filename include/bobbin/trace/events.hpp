#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <bobbin/base/time.hpp>

namespace bobbin {

namespace detail {
class Subscriber;
}

enum class EventKind : std::uint8_t {
  /// A virtual thread has held its carrier for the threshold, 20 ms by default, and still does: it is pinned, blocked
  /// in a call that does not park, or busy. Published once per stall.
  kVirtualThreadPinned,
  /// A spare carrier was needed and could not be started.
  kSpareCarrierFailed,
  /// A task has begun to wait on the common pool, outside managed_block(). Published once per task.
  kCommonPoolBlocked,
  /// A virtual thread could not be started, for want of a stack. The thread of the event is the one that tried.
  kVirtualThreadSubmitFailed,
  /// An executor has refused, evicted or shed a task: one for each that ExecutorStats::rejected counts.
  kTaskRejected,
  /// A failure that nobody read is going to the uncaught handler.
  kFailureLost,

  // The rest happen only while a subscription or a recording asks for them.

  /// Published by a virtual thread as it first runs.
  kVirtualThreadStart,
  /// Published by a virtual thread as it ends, after a failure too.
  kVirtualThreadEnd,
  /// An executor or a scope has run a task. Published before the task's future settles, with its outcome as the reason.
  kTaskSpan,
  /// A thread has run again after waiting for the wait threshold or longer, for anything or only for a carrier.
  kThreadWait,
  /// A Span has ended. Its name is the source.
  kSpan,
};

/// Something that an operator would want to know of.
struct Event {
  EventKind kind = EventKind::kVirtualThreadPinned;
  std::uint64_t thread_id = 0;  ///< The thread concerned, as this_thread::id() gives it, or 0.
  std::string thread_name{};
  std::string source{};                 ///< The name of the carrier, scheduler or executor.
  std::string reason{};                 ///< For people to read.
  std::chrono::nanoseconds duration{};  ///< How long it had lasted by then.
  Deadline time{};                      ///< When it began, in real time.
  std::string pinned_by{};              ///< What pins the thread, if anything does.

  /// Of a stall or a wait: where the thread was, innermost first, as "function(file:line)". Empty if the stall ended
  /// first, or if the subscription names no kinds.
  std::vector<std::string> stack{};

  /// Of a wait: the last part of `duration`, in which the thread had been woken and did not run yet.
  std::chrono::nanoseconds ready_time{};

  /// Of a wait: the thread that ended it, whose name is then `source`. If it is 0, `source` says what did, if that is
  /// known.
  std::uint64_t waker_id = 0;
};

/// Sets how long a virtual thread holds its carrier before kVirtualThreadPinned, in place of
/// BOBBIN_PINNED_THRESHOLD_MS or the default. Duration::forever() turns the event off. Spare carriers do not wait for
/// it. Thread-safe.
void set_pinned_threshold(Duration threshold) noexcept;

/// Sets how long a wait has to last to be a kThreadWait, which is 10 ms by default. `bobbin record --threshold`
/// overrides it in that recording. Thread-safe.
void set_wait_threshold(Duration threshold) noexcept;

/// While it lives, `listener` is called with the events of the process, on the thread that publishes each and possibly
/// on several at once. Keep the listener short: that thread waits for it, pinned if it is virtual. What the listener
/// throws is printed.
class [[nodiscard]] EventSubscription {
 public:
  /// For kVirtualThreadPinned, kSpareCarrierFailed and kCommonPoolBlocked. A stall is delivered at once, with no stack.
  /// One thread calls all listeners of these kinds, and drops new events while 1,024 are queued.
  explicit EventSubscription(std::function<void(const Event&)> listener);

  /// For `kinds` alone. A stall is delivered once its stack has been read, which can be after it has ended. Waits are
  /// delivered by a thread that reads their stacks, and drops the oldest while 512 KiB of them are queued.
  /// Throws std::system_error if that thread cannot be started.
  EventSubscription(std::initializer_list<EventKind> kinds, std::function<void(const Event&)> listener);

  /// Blocks until calls in progress have returned, so it must not be run by the listener.
  ~EventSubscription();

  EventSubscription(const EventSubscription&) = delete;
  EventSubscription& operator=(const EventSubscription&) = delete;

 private:
  std::unique_ptr<detail::Subscriber> subscriber_;
};

}  // namespace bobbin
