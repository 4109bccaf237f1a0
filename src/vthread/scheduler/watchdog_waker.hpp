#pragma once

#include <atomic>
#include <cstdint>

#include "base/platform.hpp"

// How carriers wake the watchdog, without depending on it.

namespace bobbin::detail {

/// Ordered by how long the watchdog could take to tick by itself.
enum class WatchdogSleep : std::uint32_t {
  kWoken,      // it will tick again before it sleeps
  kShortTick,  // something blocks, or did recently
  kLongTick,
  kAwake,  // it is in a tick, and has yet to choose a sleep
  kDormant,
};

// any      -> kAwake      the watchdog, before a tick
// any      -> kShortTick  the same, if its next sleep will be short whatever the tick finds
// either   -> a sleep     the watchdog, after the tick. For kDormant it then re-checks that no carrier has changed
// any      -> kWoken      wake_watchdog(), which interrupts the sleep that it replaced
// All are sequentially consistent, as is what a carrier writes before it reads this, so no wake-up is lost.
alignas(kCacheLine) inline constinit std::atomic<WatchdogSleep> watchdog_sleep{WatchdogSleep::kAwake};

/// The eventfd that the watchdog sleeps on. The first call opens it, and throws std::system_error if it cannot.
[[nodiscard]] int watchdog_descriptor();

[[gnu::cold]] void interrupt_watchdog() noexcept;

/// Makes the watchdog tick soon, if its state is `shortest` or a later one.
inline void wake_watchdog(WatchdogSleep shortest) noexcept {
  if (watchdog_sleep.load() >= shortest) interrupt_watchdog();
}

}  // namespace bobbin::detail
