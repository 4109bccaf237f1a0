#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

#include "base/platform.hpp"

namespace bobbin::test {

/// Polls, in real time, for a condition that cannot be waited on. Returns false if it is still false after a minute.
/// On a virtual thread it yields between polls.
[[nodiscard]] bool eventually(const std::function<bool()>& holds);

/// Waits until `count` threads are in the wait queue of `key`.
[[nodiscard]] bool eventually_queued(const void* key, std::size_t count);

/// Waits until the calling task is asked to stop, and throws Cancelled.
void sleep_until_stopped();

/// Runs `body` as a task that has been asked to stop.
void while_stopped(const std::function<void()>& body);

/// `full`, or a fraction of it where a sanitizer makes each thread or step far more expensive.
constexpr std::size_t scaled(std::size_t full) {
  if (detail::kThreadSanitizer) return (full + 49) / 50;
  return detail::kAddressSanitizer ? (full + 9) / 10 : full;
}

}  // namespace bobbin::test
