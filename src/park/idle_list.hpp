#pragma once

#include <cstdlib>
#include <optional>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/park/detail/completion.hpp>

#include "base/fork_guard.hpp"
#include "park/parker.hpp"

// How the workers of every pool of platform threads go idle:
//
//   worker:  under the pool's lock, list.add(worker); then, without the lock, worker.sleep(...)
//   waker:   under the pool's lock, list.claim(); then worker->wake(), with or without the lock
//
// Carriers have an idle set of their own, because they sleep in epoll and wake periodically to steal.

namespace bobbin::detail {

class IdleWorker : public ListNode<IdleWorker> {
 public:
  /// For whoever has claimed it, exactly once. The worker sees what the caller wrote before.
  void wake() noexcept { woken_->set(); }

  /// Sleeps until it is woken, and returns true. At the deadline of `wait` it calls `try_leave`, which takes the pool's
  /// lock and may remove the worker from the list. If it does, this returns false; otherwise it keeps sleeping.
  [[nodiscard]] bool sleep(const Wait& wait, FunctionRef<bool()> try_leave) noexcept {
    if (is_forked_child()) std::_Exit(0);  // a task has forked and returned, and this is the child's only thread
    return woken_->wait(wait, try_leave) == WaitResult::kSignalled;
  }

 private:
  friend class IdleList;

  // Not the thread's parker: a worker may be listed while it still runs a destructor, which may wait on the parker.
  std::optional<Completion> woken_;
};

/// The idle workers of one pool, whose lock guards it. The last to go idle is the first to be claimed: its caches are
/// warm, and the workers that the pool can do without then stay idle long enough to time out.
class IdleList {
 public:
  [[nodiscard]] bool empty() const noexcept { return workers_.empty(); }

  void add(IdleWorker& worker) noexcept {
    worker.woken_.emplace();
    workers_.push_front(worker);
  }

  /// Null if no worker is idle. `Worker` is the pool's own class of them.
  template <class Worker>
  [[nodiscard]] Worker* claim() noexcept {
    return static_cast<Worker*>(workers_.pop_front());
  }

  /// Returns false if `worker` has been claimed already.
  [[nodiscard]] bool try_remove(IdleWorker& worker) noexcept {
    if (!workers_.contains(worker)) return false;
    workers_.remove(worker);
    return true;
  }

 private:
  IntrusiveList<IdleWorker> workers_;
};

}  // namespace bobbin::detail
