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

/// All that the process knows of one descriptor number. Entries are never freed, so a late event or a stale handle can
/// always look at one, and finds by the generation that it is out of date.
///
/// A descriptor is registered, edge-triggered, with one poller, its home, and stays so: a request costs no epoll_ctl.
/// Whoever takes an event wakes all its waiters, so a thread tends to run where its descriptor is. The descriptor moves
/// only once threads have waited for it elsewhere several times in a row, and is dropped if its events keep finding
/// nobody.
class alignas(kCacheLine) DescriptorEntry {
 public:
  [[nodiscard]] std::uint32_t generation() const noexcept { return generation_.load(); }

  // begin_use() counts and then reads the generation; retire() moves the generation and then reads the count.
  // Sequential consistency lets at least one see the other.
  [[nodiscard]] std::uint32_t begin_use() noexcept {
    uses_.fetch_add(1);
    return generation();
  }

  // The last user clears the flag, and not a closer: the closers of two generations may wait at once.
  void end_use() noexcept {
    if (uses_.fetch_sub(1) != (kCloserWaits | 1U)) return;
    uses_.fetch_and(~kCloserWaits);
    futex_wake(uses_);
  }

  /// Acquire pairs with dispatch(), and carries is_irregular().
  [[nodiscard]] Edge edge(Direction direction) const noexcept {
    return Edge{edges_[static_cast<std::size_t>(direction)].load(std::memory_order_acquire)};
  }
  [[nodiscard]] bool is_irregular() const noexcept { return irregular_.load(std::memory_order_relaxed); }

  // Relaxed: there is one reader at a time. A stale one that reads these goes on to find that its generation is over.
  void note_emptied_at(std::optional<Edge> edge) noexcept {
    is_emptied_.store(edge.has_value(), std::memory_order_relaxed);
    emptied_at_.store(edge.value_or(Edge{}), std::memory_order_relaxed);
  }
  [[nodiscard]] std::optional<Edge> emptied_at() const noexcept {
    if (!is_emptied_.load(std::memory_order_relaxed)) return std::nullopt;
    return emptied_at_.load(std::memory_order_relaxed);
  }

  /// Has `watch` told of events until remove(), and makes `poller` the home if there is none. Returns 0, or epoll's
  /// error negated and adds nothing.
  [[nodiscard]] long add(Watchlist::Watch& watch, Poller& poller) noexcept;

  /// The same, but -ENOENT if there is no home.
  [[nodiscard]] long add_if_registered(Watchlist::Watch& watch, Poller& poller, Registration registration) noexcept;

  void remove(Watchlist::Watch& watch) noexcept;

  /// If `number` is still an epoll instance, takes it out of its home. Its watches are lost.
  void unnest(int number) noexcept;

  /// Likewise if its home is `poller`, which is being destroyed.
  void evict_from(const Poller& poller) noexcept;

  void dispatch(Opening opening, std::uint32_t events) noexcept;

  /// Ends `generation`, wakes its waiters and outwaits its uses. Returns false if it had ended already.
  [[nodiscard]] bool retire(std::uint32_t generation) noexcept;

 private:
  static constexpr std::uint32_t kCloserWaits = 1U << 31U;
  static constexpr std::uint8_t kWaitsElsewhereToMove = 3;
  static constexpr std::uint8_t kUnwantedEventsAllowed = 8;

  void note_waiter(Watchlist::Watch& watch, Poller& poller) noexcept BOBBIN_REQUIRES(lock_);
  void lose_home() noexcept BOBBIN_REQUIRES(lock_);

  Lock lock_;
  std::atomic<std::uint32_t> generation_{0};  // like the edges, written under the lock
  std::atomic<std::uint32_t> uses_{0};
  std::array<std::atomic<std::uint32_t>, 2> edges_{};
  std::uint8_t waits_elsewhere_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint8_t unwanted_events_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::atomic<bool> irregular_{false};
  std::atomic<bool> is_emptied_{false};
  std::atomic<Edge> emptied_at_{};
  Poller* home_ BOBBIN_GUARDED_BY(lock_) = nullptr;
  IntrusiveList<Watchlist::Watch> watches_ BOBBIN_GUARDED_BY(lock_);

 public:
  std::atomic<bool> may_be_nested{false};  // spares the close of any other file the lock in nesting.cpp
  BorrowerNotes notes;
};

/// The entry for `number`. Throws only the first time that a number near it is seen, if memory runs out.
[[nodiscard]] DescriptorEntry& descriptor_entry(int number);

/// Null if no number near it has been seen.
[[nodiscard]] DescriptorEntry* find_descriptor_entry(int number) noexcept;

/// DescriptorEntry::evict_from(), for every entry.
void evict_descriptors(const Poller& poller) noexcept;

}  // namespace bobbin::detail
