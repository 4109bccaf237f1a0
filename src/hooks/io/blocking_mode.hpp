#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "reactor/descriptor.hpp"

// Before a call on a socket waits, it has to know that the socket is in blocking mode, its timeout, and that epoll
// still watches it. That takes three system calls, and the answers seldom change. So they are kept, and a wait that
// relies on them asks again if nothing has come within a second, or within the timeout. Whatever changes them past the
// hooks, such as another process, can therefore delay a call by that much, but not have it wait for ever.
//
// Duplicates share a mode, and are not known to the hooks. So a change through the hooks drops what is kept for all.

namespace bobbin::detail {

class BlockingMode {
 public:
  /// For a call that is about to ask the kernel, or to rely on what is kept.
  BlockingMode(const Descriptor& descriptor, Direction direction) noexcept
      : kept_(descriptor.notes().blocking_modes[static_cast<std::size_t>(direction)]) {}

  /// For after a call that may have made a socket non-blocking, or changed its timeout.
  static void note_change(int number) noexcept {
    changes.fetch_add(1);
    if (BorrowerNotes* notes = Descriptor::find_notes(number)) {
      for (std::atomic<std::uint64_t>& mode : notes->blocking_modes) mode.store(0, std::memory_order_relaxed);
    }
  }

  /// For a call that has relied on what was kept: whether the program has since changed this very descriptor.
  [[nodiscard]] bool was_changed() const noexcept { return kept_.load(std::memory_order_relaxed) == 0; }

  /// How long the call may wait before it asks. Nothing if it has to ask first.
  [[nodiscard]] std::optional<std::chrono::microseconds> grace() const noexcept {
    const std::uint64_t kept = kept_.load(std::memory_order_relaxed);
    if (kept == 0 || kept >> kVersionShift != version_) return std::nullopt;
    return std::chrono::microseconds(kept & (kHasTimeout - 1));
  }

  [[nodiscard]] bool has_timeout() const noexcept { return (kept_.load(std::memory_order_relaxed) & kHasTimeout) != 0; }

  /// The kernel has said that it is a socket in blocking mode, with this timeout.
  void keep(Duration timeout) const noexcept {
    const auto grace =
        std::chrono::ceil<std::chrono::microseconds>(std::min<std::chrono::nanoseconds>(timeout, kLongestGrace));
    const std::uint64_t flag = timeout != Duration::forever() ? kHasTimeout : 0;
    kept_.store((version_ << kVersionShift) | flag | static_cast<std::uint64_t>(grace.count()),
                std::memory_order_relaxed);
  }

  void forget() const noexcept { kept_.store(0, std::memory_order_relaxed); }

 private:
  static constexpr std::chrono::seconds kLongestGrace{1};
  static constexpr std::uint64_t kHasTimeout = 1U << 20U;  // the microseconds of grace are below, and the version above
  static constexpr unsigned kVersionShift = 21;

  static inline constinit std::atomic<std::uint64_t> changes{0};

  std::atomic<std::uint64_t>& kept_;
  std::uint64_t version_ = changes.load();  // read before the kernel is asked, so that a change in between counts
};

}  // namespace bobbin::detail
