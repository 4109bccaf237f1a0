#include "park/wait_events.hpp"

#include <unwind.h>

#include <algorithm>
#include <array>

#include <bobbin/base/detail/lock.hpp>

#include "base/errno_keeper.hpp"
#include "base/fork_guard.hpp"
#include "task/pin.hpp"
#include "task/report_event.hpp"
#include "trace/recorder.hpp"
#include "trace/wait_backlog.hpp"

namespace bobbin::detail {
namespace {

using WakerName = std::array<char, 112>;

// A waker may have ended by the time that the thread which it woke runs, so it leaves its name in a small cache. If
// another waker has overwritten that entry, the event has only its id.
struct alignas(kCacheLine) RecentWaker {
  Lock lock;
  std::uint64_t id BOBBIN_GUARDED_BY(lock) = 0;
  WakerName name BOBBIN_GUARDED_BY(lock){};
};

constinit std::array<RecentWaker, 509> recent_wakers{};  // a prime, since ids come in batches of a power of two
constinit thread_local bool is_reporting_wait = false;   // the unwinder may wait for a lock of its own

WakerName name_of_waker(std::uint64_t id) noexcept {
  RecentWaker& waker = recent_wakers[id % recent_wakers.size()];
  const LockGuard guard(waker.lock);
  return waker.id == id ? waker.name : WakerName();
}

struct OwnCallChain {
  std::array<std::uintptr_t, EventRing::kMostFrames> addresses{};
  std::size_t size = 0;

  void read() noexcept {
    const Pin pinned("bobbin");
    _Unwind_Backtrace(add_frame, this);
  }

  static _Unwind_Reason_Code add_frame(_Unwind_Context* frame, void* erased) noexcept {
    auto& self = *static_cast<OwnCallChain*>(erased);
    int is_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    if (address == 0 || self.size == self.addresses.size()) return _URC_END_OF_STACK;
    self.addresses[self.size++] = is_interrupted != 0 ? address : address - 1;
    return _URC_NO_REASON;
  }
};

struct WaitSinks {
  bool recorder;
  bool subscribers;
};

WaitSinks sinks_of(const EndedWait& wait) noexcept {
  if (is_reporting_wait || is_forked_child()) return {};
  const Deadline time = real_now();
  const auto lasted = [&](const auto& threshold) {
    return time - wait.began >= threshold.load(std::memory_order_relaxed);
  };
  return {.recorder = is_recorded(EventKind::kThreadWait, time) && lasted(event_demand.recorded_wait_threshold),
          .subscribers = has_subscriber(EventKind::kThreadWait) && lasted(event_demand.wait_threshold)};
}

[[gnu::noinline]] void publish_wait(const EndedWait& wait, std::string_view reason, WaitSinks sinks) noexcept {
  const ErrnoKeeper keeper;
  const WakerName waker = name_of_waker(wait.waker_id);
  EventView event =
      event_of_caller(EventKind::kThreadWait, wait.waker_id != 0 ? waker.data() : wait.ended_by, reason, wait.began);
  const Deadline end = event.time + event.duration;
  event.ready_time = end - std::clamp(wait.ready_at, event.time, end);
  event.waker_id = wait.waker_id;
  OwnCallChain chain;
  is_reporting_wait = true;
  if (wait.needs_stack) chain.read();
  is_reporting_wait = false;
  event.call_chain = std::span(chain.addresses).first(chain.size);
  if (sinks.recorder) record(event);
  if (sinks.subscribers) add_to_wait_backlog(event);
}

}  // namespace

void report_wait(const EndedWait& wait, const WaitStatus& status) noexcept {
  const WaitSinks sinks = sinks_of(wait);
  if (sinks.recorder || sinks.subscribers) publish_wait(wait, WaitText(status).view(), sinks);
}

void report_wait(const EndedWait& wait, std::string_view reason) noexcept {
  const WaitSinks sinks = sinks_of(wait);
  if (sinks.recorder || sinks.subscribers) publish_wait(wait, reason, sinks);
}

std::uint64_t note_waker() noexcept {
  if (is_forked_child()) return 0;
  const ThreadContext& context = current_context();
  const std::string_view name = borrowed_name(context);
  RecentWaker& waker = recent_wakers[context.id % recent_wakers.size()];
  const LockGuard guard(waker.lock);
  waker.id = context.id;
  waker.name[name.copy(waker.name.data(), waker.name.size() - 1)] = '\0';
  return context.id;
}

}  // namespace bobbin::detail
