#include <exception>
#include <stdexcept>
#include <utility>

#include <bobbin/resilience/detail/untyped_pool.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/failure.hpp"
#include "base/interruptions.hpp"
#include "resilience/resource_pool_core.hpp"

namespace bobbin::detail {

UntypedLease::UntypedLease(Resource& resource) noexcept
    : resource_(&resource), interruptions_(count_interruptions()), exceptions_(std::uncaught_exceptions()) {}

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
  interruptions_ = other.interruptions_;
  exceptions_ = std::uncaught_exceptions();
  was_tainted_ = other.is_tainted();  // the lease may be moving to a thread that saw no interruption
}

bool UntypedLease::is_tainted() const noexcept {
  return was_tainted_ || was_interrupted_since(interruptions_) || std::uncaught_exceptions() > exceptions_;
}

Resource& UntypedLease::resource() const {
  if (resource_ == nullptr) throw std::logic_error("the lease is empty: it was moved from or discarded");
  return *resource_;
}

void UntypedLease::discard() noexcept {
  if (resource_ != nullptr) ResourcePoolCore::discard(*std::exchange(resource_, nullptr));
}

void UntypedLease::end() noexcept {
  if (resource_ == nullptr) return;
  if (is_tainted() || this_thread::stop_requested()) {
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
