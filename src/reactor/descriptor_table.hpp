#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/lock.hpp>

#include "base/futex.hpp"
#include "base/platform.hpp"
#include "reactor/descriptor.hpp"
#include "reactor/poller.hpp"
#include "reactor/watchlist.hpp"

namespace bobbin::detail {

/// The state of one descriptor number. Entries are never freed, so a late event or a stale handle can always read one,
/// and the generation tells it that it is out of date.
///
/// A descriptor is registered, edge-triggered, with one poller, its home, and stays there, so a request costs no
/// epoll_ctl. Whoever takes an event wakes all its waiters, so a thread tends to run on the home's carrier. The
/// descriptor moves once threads have waited for it through other pollers several times in a row, and is unregistered
/// if several events in a row find no waiter.
class alignas(kCacheLine) DescriptorEntry {
 public:
  [[nodiscard]] std::uint32_t generation() const noexcept { return generation_.load(); }

  // begin_use() counts the use and then reads the generation; end_generation() changes the generation and then reads
  // the count. Sequential consistency lets at least one see the other, so no call uses a closed number.
  [[nodiscard]] std::uint32_t begin_use() noexcept {
    uses_.fetch_add(1);
    return generation();
  }

  // The last user clears kCloserWaits. If a closer did, the closer of another generation could miss its wake-up.
  void end_use() noexcept {
    if (uses_.fetch_sub(1) != (kCloserWaits | 1U)) return;
    uses_.fetch_and(~kCloserWaits);
    futex_wake(uses_);
  }

  /// Acquire pairs with dispatch(), and carries has_exceptional_event().
  [[nodiscard]] ReadinessCount readiness_count(Direction direction) const noexcept {
    return ReadinessCount{readiness_counts_[static_cast<std::size_t>(direction)].load(std::memory_order_acquire)};
  }
  [[nodiscard]] bool has_exceptional_event() const noexcept { return exceptional_.load(std::memory_order_relaxed); }

  // Relaxed: there is one reader at a time. One with a stale handle may read anything, but then fails in use().
  void note_emptied_at(std::optional<ReadinessCount> count) noexcept {
    is_emptied_.store(count.has_value(), std::memory_order_relaxed);
    emptied_at_.store(count.value_or(ReadinessCount{}), std::memory_order_relaxed);
  }
  [[nodiscard]] std::optional<ReadinessCount> emptied_at() const noexcept {
    if (!is_emptied_.load(std::memory_order_relaxed)) return std::nullopt;
    return emptied_at_.load(std::memory_order_relaxed);
  }

  /// Alerts `watch` of events until remove(), and makes `poller` the home if there is none. Returns 0, or else epoll's
  /// error negated, having added nothing.
  [[nodiscard]] long add(Watchlist::Watch& watch, Poller& poller) noexcept;

  /// The same, but -ENOENT if there is no home.
  [[nodiscard]] long add_if_registered(Watchlist::Watch& watch, Poller& poller, Registration registration) noexcept;

  void remove(Watchlist::Watch& watch) noexcept;

  /// If `number` is still an epoll instance, unregisters it from its home. Its waiters lose their watch.
  void unnest(int number) noexcept;

  /// Forgets the home and alerts the waiters, if the home is `poller`, which is being destroyed.
  void evict_from(const Poller& poller) noexcept;

  void dispatch(DescriptorId id, std::uint32_t events) noexcept;

  /// Ends `generation`, wakes its waiters, and waits for calls in use() to return. False if it had ended already.
  [[nodiscard]] bool end_generation(std::uint32_t generation) noexcept;

 private:
  static constexpr std::uint32_t kCloserWaits = 1U << 31U;
  static constexpr std::uint8_t kWaitsElsewhereToMove = 3;
  static constexpr std::uint8_t kUnwantedEventsAllowed = 8;

  void note_waiter(Watchlist::Watch& watch, Poller& poller) noexcept BOBBIN_REQUIRES(lock_);
  void lose_home() noexcept BOBBIN_REQUIRES(lock_);

  Lock lock_;
  std::atomic<std::uint32_t> generation_{0};  // like the readiness counts, written under the lock
  std::atomic<std::uint32_t> uses_{0};
  std::array<std::atomic<std::uint32_t>, 2> readiness_counts_{};
  std::uint8_t waits_elsewhere_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint8_t unwanted_events_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::atomic<bool> exceptional_{false};
  std::atomic<bool> is_emptied_{false};
  std::atomic<ReadinessCount> emptied_at_{};
  Poller* home_ BOBBIN_GUARDED_BY(lock_) = nullptr;
  IntrusiveList<Watchlist::Watch> watches_ BOBBIN_GUARDED_BY(lock_);

 public:
  std::atomic<bool> may_be_nested{false};  // lets the close of any other file skip the lock in nesting.cpp
  BorrowerNotes notes;
};

/// The entry for `number`. Throws only the first time that a number near it is seen, if memory runs out.
[[nodiscard]] DescriptorEntry& descriptor_entry(int number);

/// Null if no number near it has been seen.
[[nodiscard]] DescriptorEntry* find_descriptor_entry(int number) noexcept;

/// DescriptorEntry::evict_from(), for every entry.
void evict_descriptors(const Poller& poller) noexcept;

}  // namespace bobbin::detail
