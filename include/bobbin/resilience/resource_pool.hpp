#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/resilience/detail/untyped_pool.hpp>
#include <bobbin/resilience/resource_pool_options.hpp>

namespace bobbin {

/// A pool of connections, or of anything else that is expensive to make and serves one user at a time. Resources are
/// made on demand, and leased in the order in which threads ask. T need not be movable. Thread-safe.
///
/// The destructor destroys the idle resources, and stops and waits for the running calls of the factory. No acquire()
/// may be under way by then. A lease may outlive the pool, and then destroys its resource when it ends.
template <class T>
class ResourcePool {
 public:
  /// The use of one resource. Movable.
  ///
  /// The destructor returns the resource to the pool, unless an exchange on it may have been left unfinished. The next
  /// borrower could then read this one's reply, so the resource is destroyed. That happens if an exception ends the
  /// lease, or the task has been asked to stop. It also happens, even if the exception was caught, if while the thread
  /// held the lease a stop or the time limit of one of bobbin's sockets ended a wait, a future's get() threw, or a
  /// TaskScope ended early. Call discard() after any other failure that may have left the resource in a bad state, and
  /// before you pass the lease to another thread after a failure.
  class [[nodiscard]] Lease {
   public:
    /// An empty lease, like one that has been moved from or discarded.
    Lease() noexcept = default;

    /// Both throw std::logic_error if it holds nothing.
    T& operator*() const { return static_cast<Holder&>(lease_.resource()).value; }
    T* operator->() const { return std::addressof(**this); }

    explicit operator bool() const noexcept { return lease_.holds_resource(); }

    /// Destroys the resource now, and so makes room for a new one.
    void discard() noexcept { lease_.discard(); }

   private:
    friend ResourcePool;
    explicit Lease(detail::UntypedLease lease) noexcept : lease_(std::move(lease)) {}

    detail::UntypedLease lease_;
  };

  /// `make` is the factory. Each call of it runs on a new thread, of the same kind as the thread that needs the
  /// resource, and several may run at once. A call is asked to stop if that thread gives up. `is_healthy` runs inside
  /// acquire(), on each resource that was not made for that call; if it returns false or throws a std::exception, the
  /// resource is destroyed and another is tried.
  /// Throws std::invalid_argument, naming the field, for options that make no sense.
  ResourcePool(ResourcePoolOptions options, std::function<T()> make, std::function<bool(T&)> is_healthy = {})
      : pool_(std::move(options), untyped_factory(std::move(make)), untyped_check(std::move(is_healthy))) {}

  /// Leases the most recently used resource, or else waits for one to be returned or made, whichever comes first.
  /// Throws what the factory throws, Timeout after `make_timeout`, Rejected beyond `max_waiters`, and Cancelled if the
  /// calling task has been asked to stop, on entry or meanwhile. To limit the wait, use with_timeout().
  Lease acquire() { return Lease(pool_.acquire()); }

  [[nodiscard]] ResourcePoolStats stats() const { return pool_.stats(); }

 private:
  struct Holder final : detail::Resource {
    explicit Holder(const std::function<T()>& make) : value(make()) {}
    T value;
  };

  static detail::UntypedPool::Make untyped_factory(std::function<T()> make) {
    if (!make) return {};
    return [make = std::move(make)] { return std::make_unique<Holder>(make); };
  }

  static detail::UntypedPool::Check untyped_check(std::function<bool(T&)> check) {
    if (!check) return {};
    return [check = std::move(check)](detail::Resource& held) { return check(static_cast<Holder&>(held).value); };
  }

  detail::UntypedPool pool_;
};

}  // namespace bobbin
