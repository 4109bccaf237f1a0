#pragma once

#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/future/supply_async.hpp>

namespace bobbin {

class ExecutorService;

/// What invoke_all() and invoke_any() do about tasks that they have cancelled and that still run.
enum class Stragglers {
  kAwait,    ///< Wait for them, so tasks may borrow the caller's locals.
  kAbandon,  ///< Keep the timeout even against code that ignores a stop. Tasks must own what they use.
};

/// What each of a range of tasks gives.
template <class Tasks>
using ResultOf = detail::TaskValue<std::ranges::range_value_t<Tasks>>;

namespace detail {

/// The tasks of one invoke_all() or invoke_any(). When it goes, it cancels those that have not finished.
class Batch : Immovable {
 public:
  Batch(Duration timeout, Stragglers stragglers) : deadline_(deadline_after(timeout)), stragglers_(stragglers) {}
  ~Batch();

  template <class Tasks>
  std::vector<Future<ResultOf<Tasks>>> add(std::remove_reference_t<Tasks>& tasks) {
    using Callable = std::ranges::range_value_t<Tasks>;
    constexpr bool kIsSpare = !std::is_lvalue_reference_v<Tasks> && !std::ranges::view<std::remove_cvref_t<Tasks>>;
    std::vector<Future<ResultOf<Tasks>>> futures;
    for (auto each = std::ranges::begin(tasks); each != std::ranges::end(tasks); ++each) {
      Task<ResultOf<Tasks>> task;
      if constexpr (kIsSpare || !std::is_copy_constructible_v<Callable>) {
        task = make_task(std::ranges::iter_move(each));
      } else {
        task = make_task(*each);
      }
      members_.push_back({std::move(task.job), node_of(task.future).share()});
      futures.push_back(std::move(task.future));
    }
    return futures;
  }

  /// Submits the tasks and waits for them, until the deadline.
  void run_all(ExecutorService& service);

  /// Submits the tasks until `goal` has settled, and waits for that. Throws Timeout at the deadline.
  void run_until(ExecutorService& service, const FutureBase& goal);

 private:
  struct Member {
    Job job;  // until it is submitted
    NodePtr node;
  };

  [[nodiscard]] StopCause cause() const noexcept;
  [[nodiscard]] bool in_time(FunctionRef<void()> steps) const;

  Deadline deadline_;
  Stragglers stragglers_;
  std::vector<Member> members_;
};

}  // namespace detail
}  // namespace bobbin
