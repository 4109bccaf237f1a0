// libstdc++ builds std::future, latches, barriers, semaphores and atomic::wait on futex calls made through syscall().

#include <linux/futex.h>

#include <algorithm>
#include <array>
#include <cstdarg>

#include "base/system_call.hpp"
#include "hooks/libc.hpp"
#include "hooks/locks/word_wait.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

struct FutexCall {
  const Word* word;
  int operation;
  std::uint32_t value;
  const timespec* timeout;
  const void* other_word;
  std::uint32_t bits;

  [[nodiscard]] int command() const noexcept { return operation & FUTEX_CMD_MASK; }

  /// Whether it is a wait that the kernel would accept, and that any wake ends.
  [[nodiscard]] bool is_plain_wait() const noexcept {
    const bool waits = (operation & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT ||
                       (command() == FUTEX_WAIT_BITSET && bits == FUTEX_BITSET_MATCH_ANY);
    return waits && word != nullptr && reinterpret_cast<std::uintptr_t>(word) % alignof(Word) == 0 &&
           (timeout == nullptr || is_valid_length(*timeout));
  }

  [[nodiscard]] Expiry expiry() const noexcept {
    if (timeout == nullptr) return {};
    if (command() == FUTEX_WAIT) return Expiry::after(to_duration(*timeout));
    return {(operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, *timeout};
  }
};

// libstdc++ does not mark its futexes private, so such a wait has to park too. But its wake may come from another
// process or from the kernel, which the hooks do not see, so it also polls the word, at least once a second.
long park_in_futex(const FutexCall& call) noexcept {
  const Expiry expiry = call.expiry();
  const bool is_private = (call.operation & FUTEX_PRIVATE_FLAG) != 0;
  bool has_waited = false;
  for (std::chrono::milliseconds interval = 4ms;; interval = std::min(2 * interval, 1000ms)) {
    const Deadline until = std::min(expiry.deadline(), is_private ? kNever : real_now() + interval);
    const int result = park_on(*call.word, call.value, WaitReason::kFutex, until, QueueEnd::kBack);
    if (result != ETIMEDOUT) return has_waited ? 0 : -result;
    if (expiry.has_passed()) return -ETIMEDOUT;
    has_waited = true;
  }
}

// `woken` is the kernel's count. Its barrier has ordered the caller's write before our check for waiters.
long wake_in_futex(const FutexCall& call, long woken) noexcept {
  const int most = std::max(static_cast<int>(call.value), 1);
  switch (call.command()) {
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
      return std::min<long>(woken + wake_parked(call.word, most), most);
    case FUTEX_WAKE_OP:
      return woken + wake_parked(call.word, most) + wake_parked(call.other_word, INT_MAX);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
      return woken + wake_parked(call.word, INT_MAX);  // woken instead of requeued
    default:
      return woken;
  }
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

// Like libc's, it takes six arguments however many were passed, which ASan would report.
[[gnu::no_sanitize_address]] BOBBIN_UNWINDABLE_HOOK(long, syscall, long number, ...) {
  std::array<long, 6> words{};
  std::va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const auto [a, b, c, d, e, f] = words;

  const FutexCall call{reinterpret_cast<const Word*>(a), static_cast<int>(b),
                       static_cast<std::uint32_t>(c),    reinterpret_cast<const timespec*>(d),
                       reinterpret_cast<const void*>(e), static_cast<std::uint32_t>(f)};
  if (number == SYS_futex && Caller().can_park() && call.is_plain_wait()) return as_libc_result(park_in_futex(call));
  const long result = wait_in_kernel(OnCancel::kDeferred, number, a, b, c, d, e, f);
  if (number == SYS_futex && result >= 0) return wake_in_futex(call, result);
  constexpr long kLastError = 4095;
  return result < -kLastError ? result : as_libc_result(result);
}

}  // extern "C"
