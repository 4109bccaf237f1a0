#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/base/limits.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/detail/queue_core.hpp>

namespace bobbin {
namespace detail {
template <class... T>
class AnyTaker;
}

/// A first-in, first-out queue between threads of any kind. Waiters are served in order of arrival, and whoever takes
/// an item sees what was written before it was put. Thread-safe. A thread may destroy the queue while the put, take or
/// close that ended its wait is still returning, provided that no other call is under way.
///
/// A call that has to wait in a task that is asked to stop throws Cancelled, having put or taken nothing. If T's move
/// constructor throws, so does the call that was to put or take that item, and the item stays where it was. That
/// constructor may run on a taker's thread, but never under the queue's lock.
template <class T>
class BlockingQueue {
 public:
  /// With a capacity of 0 it holds nothing: each put hands its item straight to a taker.
  constexpr explicit BlockingQueue(std::size_t capacity = kUnbounded) noexcept : core_(capacity) {}
  BlockingQueue(const BlockingQueue&) = delete;
  BlockingQueue& operator=(const BlockingQueue&) = delete;

  ~BlockingQueue() {
    while (detail::QueueItem* item = core_.pop_leftover()) delete static_cast<Item*>(item);
  }

  /// Appends `item`, waiting for room. Returns false once the queue is closed. Every put moves only on success.
  bool put(T&& item) { return put_until(std::move(item), kNever); }
  bool put(const T& item) { return put_until(item, kNever); }

  /// put(), but also returns false if the deadline passes first.
  [[nodiscard]] bool put_until(T&& item, Deadline deadline) { return put_moved(item, deadline); }
  [[nodiscard]] bool put_until(const T& item, Deadline deadline) { return put_made(item, deadline); }
  [[nodiscard]] bool put_for(T&& item, Duration limit) { return put_until(std::move(item), deadline_after(limit)); }
  [[nodiscard]] bool put_for(const T& item, Duration limit) { return put_until(item, deadline_after(limit)); }

  /// put(), but returns false if there is neither room nor a waiting taker.
  bool try_put(T&& item) { return put_moved(item, std::nullopt); }
  bool try_put(const T& item) { return put_made(item, std::nullopt); }

  /// Waits for the oldest item. Returns nothing once the queue is closed and drained.
  std::optional<T> take() { return take_until(kNever); }

  /// take(), but throws Timeout if the deadline passes first.
  std::optional<T> take_until(Deadline deadline) { return unwrap<T>(core_.take(deadline)); }
  std::optional<T> take_for(Duration limit) { return take_until(deadline_after(limit)); }

  /// take(), but returns nothing if there is neither an item nor a waiting putter.
  std::optional<T> try_take() { return unwrap<T>(core_.take(std::nullopt)); }

  /// Moves up to `most` items to the back of `items`, oldest first, and returns how many. Never waits. It takes no more
  /// than were there when it began, so busy putters cannot keep it going; with a capacity of 0, those of the waiting
  /// putters. If push_back() throws, that item stays in the queue.
  template <class Container>
  std::size_t drain_to(Container& items, std::size_t most = kUnbounded) {
    std::size_t moved = 0;
    for (most = std::min(most, core_.count_drainable()); moved < most; ++moved) {
      detail::QueueItem* taken = core_.take(std::nullopt);
      if (taken == nullptr) break;
      consume(*taken, [&](T& value) { items.push_back(std::move(value)); });
    }
    return moved;
  }

  /// Fails every put from now on, waiting ones included. What the queue holds can still be taken. May be repeated.
  void close() noexcept { core_.close(); }

  [[nodiscard]] bool is_closed() const noexcept { return core_.is_closed(); }

  /// How many items it holds at this moment, without those of waiting putters.
  [[nodiscard]] std::size_t size() const noexcept { return core_.size(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t capacity() const noexcept { return core_.capacity(); }

 private:
  template <class...>
  friend class detail::AnyTaker;

  struct Item : detail::QueueItem {
    explicit Item(const T& source) : value(source) {}
    explicit Item(T&& source) : value(std::move(source)) {}
    T value;
  };

  static detail::QueueItem& move_into_item(void* source) { return *new Item(std::move(*static_cast<T*>(source))); }

  bool put_moved(T& source, detail::WaitLimit limit) {
    if constexpr (std::is_trivially_move_constructible_v<T> && std::is_trivially_destructible_v<T>) {
      return put_made(std::move(source), limit);
    } else {
      return core_.put({.object = std::addressof(source), .move_into_item = &move_into_item}, limit);
    }
  }

  // For a source that is unchanged by making the item, so that the item can be made before the put is sure to succeed.
  template <class Source>
  bool put_made(Source&& source, detail::WaitLimit limit) {
    auto item = std::make_unique<Item>(std::forward<Source>(source));
    detail::QueueItem* const offered = item.get();
    return core_.put({.object = offered}, limit) && item.release() != nullptr;
  }

  // Builds the result in the caller's own storage, since a second move could throw too late to put the item back.
  template <class Result, class... Tag>
  std::optional<Result> unwrap(detail::QueueItem* taken, Tag... tag) {
    if (taken == nullptr) return std::nullopt;
    return consume(*taken, [&](T& value) { return std::optional<Result>(std::in_place, tag..., std::move(value)); });
  }

  template <class Use>
  auto consume(detail::QueueItem& taken, const Use& use) {
    std::unique_ptr<Item> item(static_cast<Item*>(&taken));
    try {
      return use(item->value);
    } catch (...) {
      core_.put_back(*item.release());
      throw;
    }
  }

  detail::QueueCore core_;
};

}  // namespace bobbin
