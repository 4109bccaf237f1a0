#include "hooks/waiting.hpp"

#include <algorithm>
#include <cerrno>

#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

int error_for(WaitResult result) noexcept {
  if (result == WaitResult::kStopped) return ECANCELED;
  return result == WaitResult::kTimedOut ? ETIMEDOUT : 0;
}

}  // namespace

int nap(WaitReason reason, Deadline deadline, OnStop on_stop) noexcept {
  if (is_vfork_child()) return futex_wait(std::atomic<std::uint32_t>(0), 0, deadline) ? 0 : ETIMEDOUT;
  if (on_stop == OnStop::kReturn && current_context().stop_requested()) {
    static_cast<void>(nap(reason, std::min(deadline, real_now() + kShortPause), OnStop::kKeepWaiting));
    return ECANCELED;
  }
  return error_for(current_parker().park({reason, nullptr, deadline, on_stop, WaitClock::kReal}));
}

int Pacer::wait(Deadline deadline) noexcept {
  constexpr std::chrono::nanoseconds kShortest = std::chrono::microseconds(50);
  constexpr std::chrono::nanoseconds kLongest = std::chrono::milliseconds(20);
  const Deadline time = real_now();
  start_ = std::min(start_, time);
  const Deadline next_look = time + std::clamp((time - start_) / 8, kShortest, kLongest);
  const int result = nap(reason_, std::min(next_look, deadline), on_stop_);
  return result == ETIMEDOUT && next_look < deadline ? 0 : result;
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
  if (!watchlist_) return pacer_.wait(deadline);
  return error_for(watchlist_->wait({reason_, object_, deadline, OnStop::kReturn, WaitClock::kReal}));
}

}  // namespace bobbin::detail
