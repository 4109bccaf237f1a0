#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/time.hpp>

namespace bobbin::detail {

class ClaimedWaiters;
class QueueWaiter;
struct WaiterLink;

/// An item in a block of its own, which changes hands without running any of the user's code.
struct QueueItem : ListNode<QueueItem>, BlockAllocated {};

/// What a putter offers: an item, or an object that is moved into an item only once the put is sure to succeed.
struct QueueOffer {
  [[nodiscard]] bool is_ready() const noexcept { return move_into_item == nullptr; }

  /// Runs the user's code unless is_ready().
  [[nodiscard]] QueueItem& item() const {
    return is_ready() ? *static_cast<QueueItem*>(object) : move_into_item(object);
  }

  void* object = nullptr;
  QueueItem& (*move_into_item)(void* object) = nullptr;
};

/// How long a call may wait. With std::nullopt it does not wait, and ignores stop requests.
/// It is not a std::optional, whose flag is written as a byte and then passed as a word, which stalls the processor.
class WaitLimit {
 public:
  constexpr WaitLimit(std::nullopt_t /*nothing*/) noexcept {}
  constexpr WaitLimit(Deadline deadline) noexcept : deadline_(deadline), waits_(1) {}

  explicit operator bool() const noexcept { return waits_ != 0; }
  Deadline operator*() const noexcept { return deadline_; }

 private:
  Deadline deadline_;
  std::size_t waits_ = 0;
};

/// All of BlockingQueue that does not depend on the type of its items.
class QueueCore {
 public:
  struct Taken {
    QueueItem* item = nullptr;
    std::size_t index = 0;  // of the queue that it came from
  };

  constexpr explicit QueueCore(std::size_t capacity) noexcept : capacity_(capacity) {}
  ~QueueCore();

  /// False if the queue is closed, or has no room within `limit`.
  [[nodiscard]] bool put(QueueOffer offer, WaitLimit limit);

  /// Null if the queue is closed and drained, or empty and the call may not wait. Throws Timeout at the deadline.
  [[nodiscard]] QueueItem* take(WaitLimit limit);
  [[nodiscard]] static Taken take_any(std::span<QueueCore* const> queues, WaitLimit limit);

  /// Returns a taken item to the front, even if the queue has filled or closed since.
  void put_back(QueueItem& item) noexcept;

  void close() noexcept;
  [[nodiscard]] bool is_closed() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  /// size(), or with a capacity of 0 the number of waiting putters.
  [[nodiscard]] std::size_t count_drainable() const noexcept;

  /// For the owner's destructor.
  [[nodiscard]] QueueItem* pop_leftover() noexcept BOBBIN_LOCK_ANNOTATION(no_thread_safety_analysis) {
    return items_.pop_front();
  }

 private:
  [[nodiscard]] bool has_room() const noexcept BOBBIN_REQUIRES(lock_) { return size_ + reserved_ < capacity_; }
  [[nodiscard]] bool is_finished() const noexcept BOBBIN_REQUIRES(lock_) { return closed_ && reserved_ == 0; }
  void occupy_slot(QueueOffer offer) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool try_give_to_taker(QueueItem& item, ClaimedWaiters& claimed) noexcept BOBBIN_REQUIRES(lock_);

  void fill_reserved_slot(QueueOffer offer);
  void end_reservation(QueueItem* item) noexcept;
  [[nodiscard]] QueueItem* serve_putter(QueueWaiter& putter, QueueItem* taken) noexcept;
  [[nodiscard]] bool try_link_taker(QueueWaiter& taker, WaiterLink& link) noexcept;

  // Takers wait only while there is neither an item nor a putter, and putters while there is neither room nor a taker.
  mutable Lock lock_;
  bool closed_ BOBBIN_GUARDED_BY(lock_) = false;
  std::size_t size_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::size_t reserved_ BOBBIN_GUARDED_BY(lock_) = 0;  // slots whose objects are being moved in, outside the lock
  const std::size_t capacity_;
  IntrusiveList<QueueItem> items_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<WaiterLink> takers_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<WaiterLink> putters_ BOBBIN_GUARDED_BY(lock_);
};

}  // namespace bobbin::detail
