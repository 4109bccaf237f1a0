#include "base/clock.hpp"

#include <atomic>

#include "base/system_call.hpp"

namespace bobbin {
namespace {

constexpr Deadline kRealTime = Deadline::min();

// Relaxed: whoever must see a certain time was woken by the thread that set it.
constinit std::atomic<Deadline> overriding_time{kRealTime};

}  // namespace

Deadline now() noexcept {
  const Deadline time = overriding_time.load(std::memory_order_relaxed);
  return time == kRealTime ? detail::real_now() : time;
}

std::chrono::nanoseconds detail::read_clock(clockid_t clock) noexcept {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return from_timespec(time);
}

void detail::override_now(std::optional<Deadline> time) noexcept {
  overriding_time.store(time.value_or(kRealTime), std::memory_order_relaxed);
}

bool detail::is_now_overridden() noexcept { return overriding_time.load(std::memory_order_relaxed) != kRealTime; }

}  // namespace bobbin
