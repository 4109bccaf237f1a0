#include <exception>
#include <stdexcept>
#include <utility>

#include <bobbin/resilience/detail/untyped_pool.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/failure.hpp"
#include "base/interruptions.hpp"
#include "resilience/resource_pool_core.hpp"

namespace bobbin::detail {

UntypedLease::Baseline UntypedLease::Baseline::of_caller() noexcept {
  return {
      .thread = this_thread::id(), .exceptions = std::uncaught_exceptions(), .interruptions = detail::interruptions};
}

UntypedLease::UntypedLease(Resource& resource) noexcept : resource_(&resource), baseline_(Baseline::of_caller()) {}

UntypedLease::UntypedLease(UntypedLease&& other) noexcept { take_from(other); }

UntypedLease& UntypedLease::operator=(UntypedLease&& other) noexcept {
  if (this == &other) return *this;
  end();
  take_from(other);
  return *this;
}

UntypedLease::~UntypedLease() { end(); }

void UntypedLease::take_from(UntypedLease& other) noexcept {
  resource_ = std::exchange(other.resource_, nullptr);
  baseline_ = other.baseline_.thread == this_thread::id() ? other.baseline_ : Baseline::of_caller();
}

Resource& UntypedLease::resource() const {
  if (resource_ == nullptr) throw std::logic_error("the lease is empty: it was moved from or discarded");
  return *resource_;
}

void UntypedLease::discard() noexcept {
  if (resource_ != nullptr) ResourcePoolCore::discard(*std::exchange(resource_, nullptr));
}

// A lease that a task has captured ends on a thread of which it has no baseline. All of that thread's past then counts.
void UntypedLease::end() noexcept {
  if (resource_ == nullptr) return;
  const Baseline present = Baseline::of_caller();
  const Baseline before = baseline_.thread == present.thread ? baseline_ : Baseline();
  if (present.exceptions > before.exceptions || present.interruptions != before.interruptions ||
      this_thread::stop_requested()) {
    discard();
  } else {
    ResourcePoolCore::give_back(*std::exchange(resource_, nullptr));
  }
}

UntypedPool::UntypedPool(ResourcePoolOptions options, Make make, Check is_healthy) {
  require(options.max_size >= 1, "ResourcePoolOptions::max_size must be at least 1");
  require(options.max_idle > Duration(), "ResourcePoolOptions::max_idle must be above zero");
  require(options.max_lifetime > Duration(), "ResourcePoolOptions::max_lifetime must be above zero");
  require(options.make_timeout > Duration(), "ResourcePoolOptions::make_timeout must be above zero");
  require(make != nullptr, "a ResourcePool's make must not be empty");
  core_ = std::make_shared<ResourcePoolCore>(std::move(options), std::move(make), std::move(is_healthy));
}

UntypedPool::~UntypedPool() { core_->close(); }

UntypedLease UntypedPool::acquire() { return UntypedLease(core_->acquire()); }

ResourcePoolStats UntypedPool::stats() const { return core_->stats(); }

}  // namespace bobbin::detail
