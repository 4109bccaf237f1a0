#include <threads.h>

#include "hooks/libc.hpp"
#include "hooks/threads/cancellation_point.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

// Returns 0, EINTR or ECANCELED. Even a sleep of no length lets others run, since it is often the pause of a spin loop.
int sleep_until(const Expiry& expiry, timespec* remaining = nullptr) noexcept {
  if (expiry.has_passed()) sched_yield();
  for (const SignalWatch signals; !expiry.has_passed();) {
    const int error = signals.ends_call(Restarts::kNever)
                          ? EINTR
                          : park_until(WaitReason::kSleep, expiry.deadline(), on_stop_if_cancellable());
    if (error != EINTR && error != ECANCELED) continue;
    if (remaining != nullptr) *remaining = to_timespec(expiry.time_left());
    return error == ECANCELED ? cut_call() : error;
  }
  return 0;
}

bool is_sleep_length(const timespec* length) noexcept { return length != nullptr && is_valid_length(*length); }

// The rest measure CPU time, or wake the machine.
bool is_elapsed_time_clock(clockid_t clock) noexcept {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int nanosleep(const timespec* length, timespec* remaining) {
  if (!Caller().is_task() || !is_sleep_length(length)) return libc::nanosleep(length, remaining);
  return as_libc_result<int>(-sleep_until(Expiry::after(to_duration(*length)), remaining));
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* remaining) {
  if (!Caller().is_task() || !is_sleep_length(time) || !is_elapsed_time_clock(clock)) {
    return libc::clock_nanosleep(clock, flags, time, remaining);
  }
  if ((flags & TIMER_ABSTIME) != 0) return sleep_until(Expiry(clock, *time));
  return sleep_until(Expiry::after(to_duration(*time)), remaining);
}

int usleep(useconds_t microseconds) {
  if (!Caller().is_task()) return libc::usleep(microseconds);
  return as_libc_result<int>(-sleep_until(Expiry::after(std::chrono::microseconds(microseconds))));
}

unsigned sleep(unsigned seconds) {
  if (!Caller().is_task()) return libc::sleep(seconds);
  timespec remaining{};
  if (const int error = sleep_until(Expiry::after(std::chrono::seconds(seconds)), &remaining)) errno = error;
  return static_cast<unsigned>(remaining.tv_sec);
}

int thrd_sleep(const timespec* length, timespec* remaining) {
  const int error = clock_nanosleep(CLOCK_REALTIME, 0, length, remaining);
  if (error == 0) return 0;
  return error == EINTR ? -1 : -2;
}

BOBBIN_UNWINDABLE_HOOK(int, sched_yield, void) {
  if (!Caller().can_park() || is_vfork_child()) return libc::sched_yield();
  current_parker().yield();
  return 0;
}

}  // extern "C"
