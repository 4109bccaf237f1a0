#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "reactor/descriptor.hpp"

// Before a call on a socket waits, it has to know that the socket is in blocking mode, its timeout, and that epoll
// still watches it. That takes three system calls, and the answers seldom change, so they are cached. A wait that uses
// the cache re-checks if nothing has come within a second, or within the timeout. A change that bypasses the hooks,
// such as another process's, can therefore delay a call by that much, but not make it wait for ever.
//
// Duplicates share a mode, and the hooks do not track them. So a change through the hooks clears the whole cache.

namespace bobbin::detail {

class BlockingMode {
 public:
  /// For a call that is about to ask the kernel, or to use the cache.
  BlockingMode(const Descriptor& descriptor, Direction direction) noexcept
      : cached_(descriptor.notes().blocking_modes[static_cast<std::size_t>(direction)]) {}

  /// For after a call that may have made a socket non-blocking, or changed its timeout.
  static void note_change(int number) noexcept {
    changes.fetch_add(1);
    if (BorrowerNotes* notes = Descriptor::find_notes(number)) {
      for (std::atomic<std::uint64_t>& mode : notes->blocking_modes) mode.store(0, std::memory_order_relaxed);
    }
  }

  /// For a call that has used the cache: whether the program has since changed this very descriptor.
  [[nodiscard]] bool was_changed() const noexcept { return cached_.load(std::memory_order_relaxed) == 0; }

  /// How long the call may wait before it re-checks with the kernel. Nothing if the cache has no valid mode.
  [[nodiscard]] std::optional<std::chrono::microseconds> recheck_after() const noexcept {
    const std::uint64_t cached = cached_.load(std::memory_order_relaxed);
    if (cached == 0 || cached >> kVersionShift != version_) return std::nullopt;
    return std::chrono::microseconds(cached & (kHasTimeout - 1));
  }

  [[nodiscard]] bool has_timeout() const noexcept {
    return (cached_.load(std::memory_order_relaxed) & kHasTimeout) != 0;
  }

  /// The kernel has said that it is a socket in blocking mode, with this timeout.
  void cache(Duration timeout) const noexcept {
    const auto interval =
        std::chrono::ceil<std::chrono::microseconds>(std::min<std::chrono::nanoseconds>(timeout, kLongestRecheck));
    const std::uint64_t flag = timeout != Duration::forever() ? kHasTimeout : 0;
    cached_.store((version_ << kVersionShift) | flag | static_cast<std::uint64_t>(interval.count()),
                  std::memory_order_relaxed);
  }

  void forget() const noexcept { cached_.store(0, std::memory_order_relaxed); }

 private:
  static constexpr std::chrono::seconds kLongestRecheck{1};
  static constexpr std::uint64_t kHasTimeout = 1U << 20U;  // the interval in microseconds is below, the version above
  static constexpr unsigned kVersionShift = 21;

  static inline constinit std::atomic<std::uint64_t> changes{0};

  std::atomic<std::uint64_t>& cached_;
  std::uint64_t version_ = changes.load();  // read before the kernel is asked, so no change is missed
};

}  // namespace bobbin::detail
