// What a pool does in the background: calling the factory, destroying expired resources and stopping overdue calls.

#include <algorithm>
#include <tuple>
#include <utility>

#include <bobbin/task/this_thread.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "base/caught_failure.hpp"
#include "base/clock.hpp"
#include "base/fork_guard.hpp"
#include "base/platform_thread.hpp"
#include "resilience/resource_pool_core.hpp"
#include "timer/timer_queue.hpp"
#include "trace/upcalls.hpp"

namespace bobbin::detail {
namespace {

// A sweep visits every idle resource and factory call. The next sweep is delayed by this much for each of them, or the
// total cost would grow with the square of their number.
constexpr std::chrono::microseconds kSweepDelayPerItem{10};

}  // namespace

void ResourcePoolCore::start_factory_call(Borrower& borrower) {
  start_diagnostics();
  start_shared_timers();  // so that sweep_by() cannot fail
  auto owned = std::make_unique<FactoryCall>();
  owned->pool = shared_from_this();
  owned->time_limit = deadline_after(options_.make_timeout, owned->start);
  owned->stop.limit(owned->time_limit);
  {
    const LockGuard guard(lock_);
    if (!std::exchange(borrower.has_slot, false)) return;  // it has been served since
    borrower.call = owned.get();
    owned->borrower = &borrower;
    factory_calls_.push_back(*owned);
    ++stats_.making;
    ++background_work_;
    sweep_by(owned->time_limit);
  }
  OwnedWork work(owned.release());
  ThreadOptions thread{.name = options_.name.empty() ? "maker" : options_.name + "-maker"};
  if (this_thread::is_virtual()) {
    start_thread(nullptr, &thread, std::move(work)).detach();
  } else {
    start_platform_thread(thread.name, [call = work.get()] { call->run(); }).detach();
    std::ignore = work.release();
  }
}

void ResourcePoolCore::FactoryCall::run() noexcept {
  Resource* made = nullptr;
  std::exception_ptr failure;
  try {
    StopLink link(stop);
    link.follow_current_task();
    const StopBinding binding(&stop);
    made = pool->make_().release();
  } catch (...) {
    failure = caught_failure();
  }
  if (stop.has_cut()) {  // a library may return a connection that it has not finished setting up
    destroy(std::exchange(made, nullptr));
    failure = std::make_exception_ptr(Cancelled(stop.cause()));
  }
  finish_factory_call(*this, made, std::move(failure));
}

// `failure` is null if starting the thread threw. The borrower is then unwinding with that exception.
void ResourcePoolCore::FactoryCall::drop(const std::exception_ptr& failure) noexcept {
  finish_factory_call(*this, nullptr, failure);
}

void ResourcePoolCore::finish_factory_call(FactoryCall& call, Resource* made, std::exception_ptr failure) noexcept {
  const std::shared_ptr<ResourcePoolCore> pool = std::move(call.pool);
  if (made != nullptr) {
    made->pool = pool;
    made->end_of_life = made->expiry = deadline_after(pool->options_.max_lifetime);
  }
  pool->deliver(call, made, failure);
  destroy(made);  // if it came too late, and its slot has gone to another
  failure = nullptr;
  delete &call;
  pool->end_background_work();
}

// Sets `made` and `failure` to null if it passes them on. A failure that no borrower waits for is only counted: whoever
// gets the slot next calls the factory again, and sees its own failure.
void ResourcePoolCore::deliver(FactoryCall& call, Resource*& made, std::exception_ptr& failure) noexcept {
  const LockGuard guard(lock_);
  if (!factory_calls_.contains(call)) {
    --stats_.overdue;
    return;
  }
  factory_calls_.remove(call);
  --stats_.making;
  if (extended_call_ == &call) extended_call_ = nullptr;
  if (made != nullptr) {
    ++stats_.made;
    time_to_make_ = now() - call.start;
  } else {
    ++stats_.make_failures;
    free_slot();
  }
  if (Borrower* borrower = call.borrower) {
    borrower->resource = std::exchange(made, nullptr);
    borrower->is_new = true;
    borrower->failure = std::exchange(failure, nullptr);
    end_wait(*borrower);
  }
  if (made != nullptr) offer(*std::exchange(made, nullptr));
}

void ResourcePoolCore::stop_factory_call(FactoryCall& call, StopCause cause, PendingTokens& tokens) noexcept {
  call.stop.request_stop(cause, tokens);
  if (extended_call_ != &call) return;
  extended_call_ = nullptr;
  time_to_make_ = now() - call.start;
}

void ResourcePoolCore::abandon_factory_call(FactoryCall& call, StopCause cause, PendingTokens& tokens) noexcept {
  stop_factory_call(call, cause, tokens);
  factory_calls_.remove(call);
  --stats_.making;
  ++stats_.overdue;
  ++stats_.make_failures;
  free_slot();
  if (Borrower* borrower = call.borrower) {
    borrower->has_timed_out = true;
    end_wait(*borrower);
  }
}

Work* ResourcePoolCore::Sweeper::expire() noexcept {
  has_expired.store(true, std::memory_order_relaxed);
  return this;
}

void ResourcePoolCore::sweep_by(Deadline due) noexcept {
  // Under a ManualClock, always re-arm: the timer may have been armed earlier, in real time.
  if (is_closed_ || (due >= next_sweep_ && !is_now_overridden())) return;
  sweeper_.disarm();
  if (sweeper_.has_expired.load(std::memory_order_relaxed)) return;  // the pending sweep will arm it
  next_sweep_ = std::min(next_sweep_, due);
  sweeper_.arm(next_sweep_);
}

// The next sweep is planned before anything is destroyed, so a destructor that hangs delays no time limit.
void ResourcePoolCore::sweep() noexcept {
  IntrusiveList<Resource> expired;
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    const Deadline time = now();
    const Deadline earliest = deadline_after((stats_.idle + stats_.making) * kSweepDelayPerItem, time);
    Deadline next = kNever;
    for (FactoryCall* following = factory_calls_.front(); following != nullptr;) {
      FactoryCall& call = *std::exchange(following, IntrusiveList<FactoryCall>::next(*following));
      if (call.time_limit <= time) {
        abandon_factory_call(call, StopCause::kTimeout, tokens);
        continue;
      }
      if (call.stop_at <= time) stop_factory_call(call, StopCause::kTimeout, tokens);
      next = std::min({next, call.time_limit, call.stop_at > time ? call.stop_at : kNever});
    }
    for (Resource* following = idle_.front(); following != nullptr;) {
      Resource& resource = *std::exchange(following, IntrusiveList<Resource>::next(*following));
      if (resource.expiry > time) {
        next = std::min(next, resource.expiry);
        continue;
      }
      idle_.remove(resource);
      --stats_.idle;
      expired.push_back(resource);
    }
    ++background_work_;
    sweeper_.has_expired.store(false, std::memory_order_relaxed);
    next_sweep_ = kNever;
    sweep_by(std::max(next, earliest));
  }
  while (Resource* resource = expired.pop_front()) destroy_and_free_slot(*resource, &ResourcePoolStats::expired);
  end_background_work();
}

void ResourcePoolCore::end_background_work() noexcept {
  const LockGuard guard(lock_);
  if (--background_work_ == 0 && is_closed_) background_work_ended_.notify_all();
}

void ResourcePoolCore::close() noexcept {
  component_.reset();
  if (is_forked_child()) return;  // the factory's threads are gone, and the connections are the parent's
  IntrusiveList<Resource> idle;
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    is_closed_ = true;
    sweeper_.disarm();
    while (FactoryCall* call = factory_calls_.front()) abandon_factory_call(*call, StopCause::kShutdown, tokens);
    idle = std::move(idle_);
    stats_.idle = 0;
  }
  while (Resource* resource = idle.pop_front()) destroy(resource);
  for (;;) {
    EventCount::Epoch seen = 0;
    {
      const LockGuard guard(lock_);
      if (background_work_ == 0 && !sweeper_.has_expired.load(std::memory_order_relaxed)) break;
      seen = background_work_ended_.epoch();
    }
    static_cast<void>(
        background_work_ended_.wait(seen, {.reason = WaitReason::kJoin, .on_stop = OnStop::kKeepWaiting}));
  }
  make_ = nullptr;  // a lease may keep the core alive, but should not keep these captures alive
  is_healthy_ = nullptr;
}

}  // namespace bobbin::detail
