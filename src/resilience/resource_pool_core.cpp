// Acquiring and returning resources.

#include "resilience/resource_pool_core.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/fork_guard.hpp"
#include "base/terminal.hpp"

namespace bobbin::detail {

ResourcePoolCore::ResourcePoolCore(ResourcePoolOptions options, UntypedPool::Make make, UntypedPool::Check is_healthy)
    : options_(std::move(options)), make_(std::move(make)), is_healthy_(std::move(is_healthy)) {
  component_.emplace(ComponentKind{"ResourcePool", "resource_pool"}, options_.name, this, [this] { return measure(); });
}

Resource& ResourcePoolCore::acquire() {
  throw_if_forked_child();  // its connections are the parent's
  yield_if_slice_is_over();
  this_thread::throw_if_stop_requested();
  Borrower borrower;
  take_or_enqueue(borrower);
  try {
    for (await_resource(borrower); !borrower.is_new; await_resource(borrower)) {
      const bool has_expired = borrower.resource->expiry <= now();
      if (!has_expired && passes_check(borrower)) break;
      replace(borrower, has_expired ? &ResourcePoolStats::expired : &ResourcePoolStats::discarded);
      this_thread::throw_if_stop_requested();
    }
  } catch (...) {
    withdraw(borrower);
    throw;
  }
  const Duration wait = now() - borrower.arrival;
  const LockGuard guard(lock_);
  stats_.wait_time.add(wait);
  return *borrower.resource;
}

void ResourcePoolCore::take_or_enqueue(Borrower& borrower) {
  {
    const LockGuard guard(lock_);
    borrower.resource = take_idle();
    if (borrower.resource != nullptr) return;
    borrower.has_slot = used_slots_ < options_.max_size;
    if (borrower.has_slot || stats_.waiters < options_.max_waiters) {
      ++(borrower.has_slot ? used_slots_ : stats_.waiters);
      borrower.list = borrower.has_slot ? &making_ : &queued_;
      borrower.list->push_back(borrower);
      return;
    }
    ++stats_.rejected;
  }
  throw Rejected(fmt::format("{} is full, and has its max_waiters of {}", label(), options_.max_waiters));
}

void ResourcePoolCore::await_resource(Borrower& borrower) {
  for (;;) {
    EventCount::Epoch seen = 0;
    bool has_slot = false;
    {
      const LockGuard guard(lock_);
      if (borrower.list == nullptr) break;
      seen = borrower.changed.epoch();
      has_slot = borrower.has_slot;
    }
    if (has_slot) start_factory_call(borrower);
    in_time(borrower.changed.wait(seen, {.reason = WaitReason::kResource, .object = this}));
  }
  if (borrower.has_timed_out) throw Timeout(label() + " made no resource within its make_timeout");
  if (borrower.failure) std::rethrow_exception(borrower.failure);
}

bool ResourcePoolCore::passes_check(Borrower& borrower) const {
  if (!is_healthy_) return true;
  const CutWatch cuts(current_stop_state());
  try {
    return is_healthy_(*borrower.resource) && !cuts.has_cut();
  } catch (const std::exception&) {
    return false;
  } catch (...) {
    discard(*std::exchange(borrower.resource, nullptr));  // the check was left half done
    throw;
  }
}

// Destroys the borrower's bad resource. The borrower gets an idle one, or else keeps the slot and is served first.
void ResourcePoolCore::replace(Borrower& borrower, std::uint64_t ResourcePoolStats::* cause) noexcept {
  destroy(borrower.resource);
  const LockGuard guard(lock_);
  ++(stats_.*cause);
  borrower.resource = take_idle();
  if (borrower.resource != nullptr) {
    free_slot();
    return;
  }
  borrower.has_slot = true;
  borrower.list = &making_;
  making_.push_front(borrower);
}

// A borrower may have queued for nearly all of its timeout, or the factory may take longer than any timeout. If each
// factory call were stopped with its borrower, no resource would then ever be made. So after a timeout, the call may
// run for as long as its borrower waited. One call at a time, `extended_call_`, gets at least twice `time_to_make_`, so
// the allowance grows until it is enough. If all calls got that, they would pile up while the factory hangs.
void ResourcePoolCore::withdraw(Borrower& borrower) noexcept {
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    if (FactoryCall* call = borrower.call) {
      const StopCause cause = current_stop_cause();
      const Deadline time = now();
      if (cause == StopCause::kTimeout) {
        if (extended_call_ == nullptr) extended_call_ = call;
        const auto allowance = std::max(time - borrower.arrival, (call == extended_call_ ? 2 : 0) * time_to_make_);
        call->stop_at = deadline_after(allowance, call->start);
      }
      if (cause == StopCause::kTimeout && call->stop_at > time) {
        sweep_by(call->stop_at);
      } else {
        stop_factory_call(*call, cause, tokens);
      }
    }
    if (borrower.list != nullptr) end_wait(borrower);
  }
  if (borrower.resource != nullptr) give_back(*borrower.resource);
}

void ResourcePoolCore::give_back(Resource& resource) noexcept {
  if (is_forked_child()) return;
  ResourcePoolCore& pool = *resource.pool;
  if (resource.end_of_life > now()) {
    const LockGuard guard(pool.lock_);
    if (!pool.is_closed_) {
      pool.offer(resource);
      return;
    }
  }
  destroy_and_free_slot(resource, &ResourcePoolStats::expired);
}

void ResourcePoolCore::discard(Resource& resource) noexcept {
  if (!is_forked_child()) destroy_and_free_slot(resource, &ResourcePoolStats::discarded);
}

void ResourcePoolCore::offer(Resource& resource) noexcept {
  resource.expiry = std::min(resource.end_of_life, deadline_after(options_.max_idle));
  if (Borrower* first = making_.empty() ? queued_.front() : making_.front()) {
    first->resource = &resource;
    end_wait(*first);
    return;
  }
  idle_.push_front(resource);
  ++stats_.idle;
  sweep_by(resource.expiry);
}

// The borrower's factory call, if it has one, keeps running, and its resource goes to another borrower or stays idle.
void ResourcePoolCore::end_wait(Borrower& borrower) noexcept {
  if (borrower.list == &queued_) --stats_.waiters;
  std::exchange(borrower.list, nullptr)->remove(borrower);
  if (FactoryCall* call = std::exchange(borrower.call, nullptr)) call->borrower = nullptr;
  if (std::exchange(borrower.has_slot, false)) free_slot();
  borrower.changed.notify_one();
}

void ResourcePoolCore::free_slot() noexcept {
  Borrower* next = queued_.pop_front();
  if (next == nullptr) {
    --used_slots_;
    return;
  }
  --stats_.waiters;
  next->has_slot = true;
  next->list = &making_;
  making_.push_back(*next);
  next->changed.notify_one();
}

Resource* ResourcePoolCore::take_idle() noexcept {
  Resource* resource = idle_.pop_front();
  if (resource != nullptr) --stats_.idle;
  return resource;
}

void ResourcePoolCore::destroy_and_free_slot(Resource& resource, std::uint64_t ResourcePoolStats::* cause) noexcept {
  const std::shared_ptr<ResourcePoolCore> pool = std::move(resource.pool);
  destroy(&resource);
  const LockGuard guard(pool->lock_);
  ++(pool->stats_.*cause);
  pool->free_slot();
}

// A destructor may wait, and a Cancelled that left it would end the process.
void ResourcePoolCore::destroy(Resource* resource) noexcept {
  const StopShield shield;
  delete resource;
}

std::string ResourcePoolCore::label() const {
  return options_.name.empty() ? "the ResourcePool" : "the ResourcePool " + in_quotes(options_.name);
}

ResourcePoolStats ResourcePoolCore::stats() const {
  const LockGuard guard(lock_);
  ResourcePoolStats stats = stats_;
  stats.in_use = used_slots_ - stats.idle - stats.making;
  return stats;
}

std::vector<Metric> ResourcePoolCore::measure() const {
  const ResourcePoolStats figures = stats();
  return {{"in_use", "Resources that are lent.", figures.in_use},
          {"idle", "Resources that are ready to be lent.", figures.idle},
          {"making", "Resources that are being made.", figures.making},
          {"overdue", "Makers that go on after make_timeout.", figures.overdue},
          {"max_size", "The most resources that there may be.", options_.max_size},
          {"waiters", "Threads that wait because the pool is full.", figures.waiters},
          {"leases_total", "Resources lent.", figures.wait_time.count()},
          {"made_total", "Resources made.", figures.made},
          {"make_failures_total", "Makers that threw, were stopped or ran out of time.", figures.make_failures},
          {"discarded_total", "Resources destroyed as unhealthy, or after a use that ended badly.", figures.discarded},
          {"expired_total", "Resources destroyed for their age or idleness.", figures.expired},
          {"rejected_total", "Threads refused beyond max_waiters.", figures.rejected},
          {"wait_time_seconds", "How long threads waited for a resource.", figures.wait_time}};
}

}  // namespace bobbin::detail
