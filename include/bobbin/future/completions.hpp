#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include <bobbin/future/future.hpp>

namespace bobbin {
namespace detail {

/// All of Completions that does not depend on the type of its futures.
class CompletionQueue : Immovable {
 public:
  CompletionQueue();
  ~CompletionQueue();

  void add(FutureBase& future);

  /// Null if no future is left. Throws Timeout at the deadline. Without one, returns null instead of waiting.
  [[nodiscard]] NodePtr take(std::optional<Deadline> deadline);

  [[nodiscard]] std::size_t size() const noexcept;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace detail

/// Gives futures back in the order in which they settle, as Java's ExecutorCompletionService does. Thread-safe.
///
/// The destructor cancels those that have not been taken, and waits as cancel_and_wait() does, so their tasks may
/// borrow variables that were declared before it. A failure among them goes to the uncaught handler. If it runs out of
/// memory while it waits for a chain of stages, it ends the process rather than leave them running.
template <class T>
class Completions {
 public:
  /// Never waits. Throws std::logic_error unless `future` is valid().
  void add(Future<T> future) { queue_.add(future); }

  /// Waits for the next future to settle, with any outcome, and returns it. Returns nothing if all have been taken.
  /// Throws Cancelled, and takes none, if it has to wait in a task that is asked to stop.
  [[nodiscard]] std::optional<Future<T>> take() { return take_until(kNever); }

  /// take(), but throws Timeout if the deadline passes first.
  [[nodiscard]] std::optional<Future<T>> take_until(Deadline deadline) { return wrap(queue_.take(deadline)); }
  [[nodiscard]] std::optional<Future<T>> take_for(Duration limit) { return take_until(deadline_after(limit)); }

  /// take(), but also returns nothing if none has settled.
  [[nodiscard]] std::optional<Future<T>> try_take() { return wrap(queue_.take(std::nullopt)); }

  /// How many have been added and not taken.
  [[nodiscard]] std::size_t size() const noexcept { return queue_.size(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  static std::optional<Future<T>> wrap(detail::NodePtr node) noexcept {
    return node != nullptr ? std::optional(Future<T>(std::move(node))) : std::nullopt;
  }

  detail::CompletionQueue queue_;
};

}  // namespace bobbin
