#include "hooks/waiting.hpp"

#include <algorithm>
#include <cerrno>

#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

// A signal handler pokes the parker, so that the call can fail with EINTR.
Wait wait_in_hook(WaitReason reason, const void* object, Deadline deadline, OnStop on_stop) noexcept {
  return {.reason = reason,
          .object = object,
          .deadline = deadline,
          .on_stop = on_stop,
          .clock = WaitClock::kReal,
          .ends_on_poke = on_stop == OnStop::kReturn};
}

int error_for(WaitResult result) noexcept {
  if (result == WaitResult::kStopped && current_context().stop_requested()) return ECANCELED;
  return result == WaitResult::kTimedOut ? ETIMEDOUT : 0;
}

}  // namespace

int nap(WaitReason reason, Deadline deadline, OnStop on_stop) noexcept {
  if (is_vfork_child()) return futex_wait(std::atomic<std::uint32_t>(0), 0, deadline) ? 0 : ETIMEDOUT;
  if (on_stop == OnStop::kReturn && current_context().stop_requested()) {
    static_cast<void>(nap(reason, std::min(deadline, real_now() + kShortPause), OnStop::kKeepWaiting));
    return ECANCELED;
  }
  return error_for(current_parker().park(wait_in_hook(reason, nullptr, deadline, on_stop)));
}

Deadline time_to_look_again(Deadline start, std::chrono::nanoseconds shortest,
                            std::chrono::nanoseconds longest) noexcept {
  const Deadline time = real_now();
  return time + std::clamp<std::chrono::nanoseconds>((time - start) / 8, shortest, longest);
}

int Pacer::wait(Deadline deadline) noexcept {
  using namespace std::chrono_literals;
  if (start_ == kNever) start_ = real_now();
  const Deadline look = time_to_look_again(start_, 50us, 20ms);
  const int result = nap(reason_, std::min(look, deadline), on_stop_);
  return result == ETIMEDOUT && look < deadline ? 0 : result;
}

ReadinessWait::ReadinessWait(WaitReason reason, std::size_t descriptors) noexcept : reason_(reason), pacer_(reason) {
  if (current_context().stop_requested() || is_vfork_child()) return;
  try {
    watchlist_ = std::make_unique<Watchlist>(descriptors);
  } catch (const std::exception&) {
    // It backs off.
  }
}

int ReadinessWait::wait(Deadline deadline) noexcept {
  if (watchlist_ && watchlist_->has_lost_a_watch()) watchlist_.reset();
  if (!watchlist_) return pacer_.wait(deadline);
  return error_for(watchlist_->wait(wait_in_hook(reason_, object_, deadline, OnStop::kReturn)));
}

}  // namespace bobbin::detail
