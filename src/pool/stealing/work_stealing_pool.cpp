#include <bobbin/base/limits.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

#include "base/failure.hpp"
#include "pool/stealing/stealing_core.hpp"

namespace bobbin {
namespace detail {
namespace {

WorkStealingPoolOptions checked(WorkStealingPoolOptions options) {
  require(options.parallelism <= WorkerSlots::kLargest, "WorkStealingPoolOptions::parallelism can be at most 32,767");
  require(options.max_spares <= WorkerSlots::kLargest, "WorkStealingPoolOptions::max_spares can be at most 32,767");
  if (options.parallelism == 0) options.parallelism = usable_cpus();
  return options;
}

}  // namespace
}  // namespace detail

WorkStealingPool::WorkStealingPool(WorkStealingPoolOptions options)
    : ExecutorService(std::make_shared<detail::StealingCore>(detail::checked(std::move(options)))) {}

std::size_t WorkStealingPool::parallelism() const { return static_cast<detail::StealingCore&>(core()).parallelism(); }

WorkStealingPool work_stealing_pool() { return WorkStealingPool(); }

WorkStealingPool work_stealing_pool(std::size_t parallelism) {
  detail::require(parallelism >= 1, "work_stealing_pool: parallelism must be at least 1");
  return WorkStealingPool({.parallelism = parallelism});
}

}  // namespace bobbin
