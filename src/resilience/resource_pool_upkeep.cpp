// What a pool does in the background: making resources, and ending those and the makers that are overdue.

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

// A sweep visits every idle resource and maker. Waiting this long for each before the next keeps that cost from
// growing with the square of their number.
constexpr std::chrono::microseconds kRestPerVisit{10};

}  // namespace

void ResourcePoolCore::start_maker(Borrower& borrower) {
  start_diagnostics();
  start_shared_timers();  // so that sweep_by() cannot fail
  auto owned = std::make_unique<Maker>();
  owned->pool = shared_from_this();
  owned->time_limit = deadline_after(options_.make_timeout, owned->start);
  owned->stop.limit(owned->time_limit);
  {
    const LockGuard guard(lock_);
    if (!std::exchange(borrower.has_slot, false)) return;  // it has been served since
    borrower.maker = owned.get();
    owned->borrower = &borrower;
    makers_.push_back(*owned);
    ++stats_.making;
    ++background_work_;
    sweep_by(owned->time_limit);
  }
  OwnedWork work(owned.release());
  ThreadOptions thread{.name = options_.name.empty() ? "maker" : options_.name + "-maker"};
  if (this_thread::is_virtual()) {
    start_thread(nullptr, &thread, std::move(work)).detach();
  } else {
    start_platform_thread(thread.name, [maker = work.get()] { maker->run(); }).detach();
    std::ignore = work.release();
  }
}

void ResourcePoolCore::Maker::run() noexcept {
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
  finish_maker(*this, made, std::move(failure));
}

// Without a failure, the borrower is unwinding with the one that kept the thread from starting.
void ResourcePoolCore::Maker::drop(const std::exception_ptr& failure) noexcept {
  finish_maker(*this, nullptr, failure);
}

void ResourcePoolCore::finish_maker(Maker& maker, Resource* made, std::exception_ptr failure) noexcept {
  const std::shared_ptr<ResourcePoolCore> pool = std::move(maker.pool);
  if (made != nullptr) {
    made->pool = pool;
    made->end_of_life = made->expiry = deadline_after(pool->options_.max_lifetime);
  }
  pool->hand_over(maker, made, failure);
  destroy(made);  // if it came too late, and its slot has gone to another
  failure = nullptr;
  delete &maker;
  pool->end_background_work();
}

// Empties what it finds a taker for. A failure that no borrower waits for is only counted: whoever gets the slot next
// tries again, and sees its own.
void ResourcePoolCore::hand_over(Maker& maker, Resource*& made, std::exception_ptr& failure) noexcept {
  const LockGuard guard(lock_);
  if (!makers_.contains(maker)) {
    --stats_.overdue;
    return;
  }
  makers_.remove(maker);
  --stats_.making;
  if (patient_maker_ == &maker) patient_maker_ = nullptr;
  if (made != nullptr) {
    ++stats_.made;
    time_to_make_ = now() - maker.start;
  } else {
    ++stats_.make_failures;
    free_slot();
  }
  if (Borrower* borrower = maker.borrower) {
    borrower->resource = std::exchange(made, nullptr);
    borrower->is_made_for_it = true;
    borrower->failure = std::exchange(failure, nullptr);
    end_wait(*borrower);
  }
  if (made != nullptr) offer(*std::exchange(made, nullptr));
}

void ResourcePoolCore::stop_maker(Maker& maker, StopCause cause, PendingTokens& tokens) noexcept {
  maker.stop.request_stop(cause, tokens);
  if (patient_maker_ != &maker) return;
  patient_maker_ = nullptr;
  time_to_make_ = now() - maker.start;
}

void ResourcePoolCore::give_up_on(Maker& maker, StopCause cause, PendingTokens& tokens) noexcept {
  stop_maker(maker, cause, tokens);
  makers_.remove(maker);
  --stats_.making;
  ++stats_.overdue;
  ++stats_.make_failures;
  free_slot();
  if (Borrower* borrower = maker.borrower) {
    borrower->has_timed_out = true;
    end_wait(*borrower);
  }
}

Work* ResourcePoolCore::Sweeper::expire() noexcept {
  has_expired.store(true, std::memory_order_relaxed);
  return this;
}

void ResourcePoolCore::sweep_by(Deadline due) noexcept {
  // Under a ManualClock, the timer may be one that was armed before, in real time.
  if (is_closed_ || (due >= next_sweep_ && !is_now_overridden())) return;
  sweeper_.disarm();
  if (sweeper_.has_expired.load(std::memory_order_relaxed)) return;  // the sweep on its way finds what is due next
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
    const Deadline earliest = deadline_after((stats_.idle + stats_.making) * kRestPerVisit, time);
    Deadline next = kNever;
    for (Maker* following = makers_.front(); following != nullptr;) {
      Maker& maker = *std::exchange(following, IntrusiveList<Maker>::next(*following));
      if (maker.time_limit <= time) {
        give_up_on(maker, StopCause::kTimeout, tokens);
        continue;
      }
      if (maker.stop_at <= time) stop_maker(maker, StopCause::kTimeout, tokens);
      next = std::min({next, maker.time_limit, maker.stop_at > time ? maker.stop_at : kNever});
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
  while (Resource* resource = expired.pop_front()) retire(*resource, &ResourcePoolStats::expired);
  end_background_work();
}

void ResourcePoolCore::end_background_work() noexcept {
  const LockGuard guard(lock_);
  if (--background_work_ == 0 && is_closed_) background_work_ended_.notify_all();
}

void ResourcePoolCore::close() noexcept {
  component_.reset();
  if (is_forked_child()) return;  // its makers did not come along, and its connections are the parent's
  IntrusiveList<Resource> idle;
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    is_closed_ = true;
    sweeper_.disarm();
    while (Maker* maker = makers_.front()) give_up_on(*maker, StopCause::kShutdown, tokens);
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
  make_ = nullptr;  // a lease may keep the core, but not what these have captured
  is_healthy_ = nullptr;
}

}  // namespace bobbin::detail
