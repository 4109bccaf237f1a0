#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/mutex.hpp>

namespace bobbin::detail {

class QueueWaiter;
struct QueuePlace;

/// An item in a block of its own, which changes hands without running any of the user's code.
struct QueueItem : ListNode<QueueItem>, BlockAllocated {};

/// How long a call may wait. Nothing means that it neither waits nor heeds a stop request.
using Patience = std::optional<Deadline>;

/// All of BlockingQueue that does not depend on the type of its items.
class QueueCore {
 public:
  /// Moves the object at `source` into a new item.
  using MakeItem = QueueItem* (*)(void* source);

  struct Taken {
    QueueItem* item = nullptr;
    std::size_t index = 0;  // of the queue that it came from
  };

  constexpr QueueCore(std::size_t capacity, MakeItem make_item) noexcept : capacity_(capacity), make_item_(make_item) {}

  /// False if the queue is closed or patience runs out.
  [[nodiscard]] bool put(void* source, const Patience& patience);

  /// Null if the queue is closed and drained, or empty and there is no patience. Throws Timeout at the deadline.
  [[nodiscard]] QueueItem* take(const Patience& patience);
  [[nodiscard]] static Taken take_any(std::span<QueueCore* const> queues, const Patience& patience);

  /// Makes a taken item the next again, even if the queue has filled or closed since.
  void put_back(QueueItem& item) noexcept;

  void close() noexcept;
  [[nodiscard]] bool is_closed() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  /// For the owner's destructor.
  [[nodiscard]] QueueItem* pop_leftover() noexcept { return items_.pop_front(); }

 private:
  friend class QueueWaiter;
  friend class QueueSelection;

  // These need `mutex_`, and add whom they claim to `claimed`.
  [[nodiscard]] QueueItem* pop(IntrusiveList<QueueWaiter>& claimed) noexcept;
  void admit_putter(IntrusiveList<QueueWaiter>& claimed) noexcept;

  // Takers wait only while there are no items, and putters only while there is no room.
  mutable Mutex mutex_;  // guards all that follows; the user's move constructor runs under it
  IntrusiveList<QueueItem> items_;
  IntrusiveList<QueuePlace> takers_;
  IntrusiveList<QueuePlace> putters_;
  std::size_t size_ = 0;
  bool closed_ = false;
  const std::size_t capacity_;
  const MakeItem make_item_;
};

}  // namespace bobbin::detail
