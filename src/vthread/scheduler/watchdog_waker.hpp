#pragma once

#include <atomic>
#include <cstdint>

#include "base/platform.hpp"

// How carriers wake the watchdog, which they know no more of.

namespace bobbin::detail {

/// In the order of how long the watchdog would take to look by itself.
enum class WatchdogSleep : std::uint32_t {
  kWoken,      // it will look again before it sleeps
  kShortTick,  // something blocks, or has lately
  kLongTick,
  kAwake,  // it is looking, and has yet to decide
  kDormant,
};

// any      -> kAwake      the watchdog, before it looks
// any      -> kShortTick  the same, if it will sleep no longer than that whatever it finds
// kAwake   -> a sleep     the watchdog. For kDormant it then sees again that nothing moves
// any      -> kWoken      wake_watchdog(), which interrupts the sleep that it replaced
// All are sequentially consistent, as is what a carrier writes before it reads this.
alignas(kCacheLine) inline constinit std::atomic<WatchdogSleep> watchdog_sleep{WatchdogSleep::kAwake};

/// The eventfd that the watchdog sleeps on. Opens it unless it is open, and throws std::system_error if it cannot.
[[nodiscard]] int watchdog_descriptor();

[[gnu::cold]] void interrupt_watchdog() noexcept;

/// Has it look soon, if it is in `shortest` or a longer sleep.
inline void wake_watchdog(WatchdogSleep shortest) noexcept {
  if (watchdog_sleep.load() >= shortest) interrupt_watchdog();
}

}  // namespace bobbin::detail
