#include "hooks/waiting.hpp"

#include <algorithm>
#include <cerrno>

#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

// A signal handler interrupts the parker, so that the call can fail with EINTR.
Wait wait_in_hook(WaitReason reason, const void* object, Deadline deadline, OnStop on_stop) noexcept {
  return {.reason = reason,
          .object = object,
          .deadline = deadline,
          .on_stop = on_stop,
          .clock = WaitClock::kReal,
          .ends_on_interrupt = true};
}

int error_for(WaitResult result, OnStop on_stop) noexcept {
  if (result == WaitResult::kStopped && on_stop == OnStop::kReturn && current_context().stop_requested())
    return ECANCELED;
  return result == WaitResult::kTimedOut ? ETIMEDOUT : 0;
}

}  // namespace

int cut_call(int error) noexcept {
  StopState& stop = *current_context().stop;
  if (stop.has_cut()) {
    const Deadline end = real_now() + std::chrono::milliseconds(1);
    while (park_until(WaitReason::kSleep, end, OnStop::kKeepWaiting) == 0) {
    }
  }
  stop.note_cut();
  return error;
}

int park_until(WaitReason reason, Deadline deadline, OnStop on_stop) noexcept {
  if (is_vfork_child()) return futex_wait(std::atomic<std::uint32_t>(0), 0, deadline) ? 0 : ETIMEDOUT;
  return error_for(current_parker().park(wait_in_hook(reason, nullptr, deadline, on_stop)), on_stop);
}

Deadline next_poll_time(Deadline start, std::chrono::nanoseconds shortest, std::chrono::nanoseconds longest) noexcept {
  const Deadline time = real_now();
  return time + std::clamp<std::chrono::nanoseconds>((time - start) / 8, shortest, longest);
}

int PollBackoff::wait(Deadline deadline, OnStop on_stop) noexcept {
  using namespace std::chrono_literals;
  if (start_ == kNever) start_ = real_now();
  const Deadline next_poll = next_poll_time(start_, 50us, 20ms);
  const int result = park_until(reason_, std::min(next_poll, deadline), on_stop);
  return result == ETIMEDOUT && next_poll < deadline ? 0 : result;
}

ReadinessWait::ReadinessWait(WaitReason reason, std::size_t descriptors) noexcept : reason_(reason), backoff_(reason) {
  if (is_vfork_child()) return;
  try {
    watchlist_ = std::make_unique<Watchlist>(descriptors);
  } catch (const std::exception&) {
    // Without a watchlist, wait() polls.
  }
}

int ReadinessWait::wait(Deadline deadline, OnStop on_stop, bool is_recheck) noexcept {
  if (watchlist_ && watchlist_->has_lost_a_watch()) watchlist_.reset();
  if (!watchlist_) return backoff_.wait(deadline, on_stop);
  Wait wait = wait_in_hook(reason_, object_, deadline, on_stop);
  wait.is_recheck = is_recheck;
  return error_for(watchlist_->wait(wait), on_stop);
}

}  // namespace bobbin::detail
