#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include <bobbin/sync/blocking_queue.hpp>

namespace bobbin {
namespace detail {

template <class... T>
class AnyTaker {
  static_assert(sizeof...(T) > 0, "take_any needs at least one queue");

 public:
  static std::optional<std::variant<T...>> take(WaitLimit limit, BlockingQueue<T>&... queues) {
    const std::array<QueueCore*, sizeof...(T)> cores{&queues.core_...};
    return unwrap<0>(QueueCore::take_any(cores, limit), std::tie(queues...));
  }

 private:
  template <std::size_t index>
  static std::optional<std::variant<T...>> unwrap(QueueCore::Taken taken, std::tuple<BlockingQueue<T>&...> queues) {
    if constexpr (index + 1 < sizeof...(T)) {
      if (taken.index != index) return unwrap<index + 1>(taken, queues);
    }
    return std::get<index>(queues).template unwrap<std::variant<T...>>(taken.item, std::in_place_index<index>);
  }
};

}  // namespace detail

/// Waits for one item from whichever queue has one first; the variant's index() says which. Among several that have
/// one it chooses at random. Returns nothing once all are closed and drained. Queues may be of one type, and one may be
/// named twice. Otherwise it is BlockingQueue::take().
template <class... T>
std::optional<std::variant<T...>> take_any(BlockingQueue<T>&... queues) {
  return detail::AnyTaker<T...>::take(kNever, queues...);
}

/// take_any(), but throws Timeout if the deadline passes first.
template <class... T>
std::optional<std::variant<T...>> take_any_until(Deadline deadline, BlockingQueue<T>&... queues) {
  return detail::AnyTaker<T...>::take(deadline, queues...);
}

template <class... T>
std::optional<std::variant<T...>> take_any_for(Duration limit, BlockingQueue<T>&... queues) {
  return take_any_until(deadline_after(limit), queues...);
}

/// take_any(), but returns nothing if no queue has an item or a waiting putter.
template <class... T>
std::optional<std::variant<T...>> try_take_any(BlockingQueue<T>&... queues) {
  return detail::AnyTaker<T...>::take(std::nullopt, queues...);
}

}  // namespace bobbin
