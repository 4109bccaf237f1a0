#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/resilience/resource_pool_options.hpp>

// All of ResourcePool and its Lease that does not depend on the type of the resources.

namespace bobbin::detail {

class ResourcePoolCore;

struct Resource : ListNode<Resource>, Immovable {
  virtual ~Resource() = default;

  std::shared_ptr<ResourcePoolCore> pool;  // so that a lease may outlive the ResourcePool
  Deadline end_of_life;
  Deadline expiry;  // while it is idle: `end_of_life`, or the end of max_idle if that is sooner
};

class UntypedLease {
 public:
  UntypedLease() noexcept = default;
  explicit UntypedLease(Resource& resource) noexcept;
  UntypedLease(UntypedLease&& other) noexcept;
  UntypedLease& operator=(UntypedLease&& other) noexcept;
  ~UntypedLease();

  [[nodiscard]] bool holds_resource() const noexcept { return resource_ != nullptr; }

  /// Throws std::logic_error if it holds none.
  [[nodiscard]] Resource& resource() const;

  void discard() noexcept;

 private:
  [[nodiscard]] bool is_tainted() const noexcept;
  void take_from(UntypedLease& other) noexcept;
  void end() noexcept;

  Resource* resource_ = nullptr;
  std::uint64_t interruptions_ = 0;  // count_interruptions() when the lease began
  int exceptions_ = 0;               // std::uncaught_exceptions() when it was made or last moved
  bool was_tainted_ = false;         // when it was last moved
};

class UntypedPool : Immovable {
 public:
  using Make = std::function<std::unique_ptr<Resource>()>;
  using Check = std::function<bool(Resource&)>;

  UntypedPool(ResourcePoolOptions options, Make make, Check is_healthy);
  ~UntypedPool();

  [[nodiscard]] UntypedLease acquire();
  [[nodiscard]] ResourcePoolStats stats() const;

 private:
  std::shared_ptr<ResourcePoolCore> core_;
};

}  // namespace bobbin::detail
