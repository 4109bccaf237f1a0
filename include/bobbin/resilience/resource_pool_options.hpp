#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

#include <bobbin/base/limits.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/pool/histogram.hpp>

namespace bobbin {

/// Each length of time must be above zero, and may be Duration::forever().
struct ResourcePoolOptions {
  /// For messages, dumps and metrics.
  std::string name{};

  /// How many resources there may be, with those that are being made. At least 1.
  std::size_t max_size = 10;

  /// How many threads may wait because the pool is full. Beyond them, acquire() throws Rejected.
  std::size_t max_waiters = kUnbounded;

  /// A resource is destroyed once it has been idle for this long.
  Duration max_idle = std::chrono::minutes(10);

  /// A resource that is this old is destroyed as soon as it is not in use.
  Duration max_lifetime = std::chrono::minutes(30);

  /// After this long, a call of the factory is asked to stop, the thread that needed the resource gets Timeout, and
  /// another call may start in its place.
  Duration make_timeout = std::chrono::seconds(30);
};

struct ResourcePoolStats {
  std::size_t in_use = 0;
  std::size_t idle = 0;
  std::size_t making = 0;
  std::size_t overdue = 0;  ///< Factory calls still running after make_timeout. They do not count towards max_size.
  std::size_t waiters = 0;  ///< Threads that wait because the pool is full.

  std::uint64_t made = 0;
  std::uint64_t make_failures = 0;  ///< Factory calls that threw, were stopped or ran out of time.
  std::uint64_t discarded = 0;      ///< Resources that were unhealthy, discarded, or in a use that ended badly.
  std::uint64_t expired = 0;        ///< Resources that reached max_idle or max_lifetime.
  std::uint64_t rejected = 0;

  Histogram wait_time{};  ///< Of each acquire() that succeeded.
};

}  // namespace bobbin
