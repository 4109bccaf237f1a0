#pragma once

#include <cstddef>
#include <cstdint>

#include <bobbin/pool/histogram.hpp>

namespace bobbin {

/// What an executor is doing, and has done since it was made. The figures are read one by one while tasks run, so they
/// add up only when it is idle. A task that was run or dropped is counted before its future settles.
struct ExecutorStats {
  std::size_t threads = 0;
  std::size_t largest_threads = 0;  ///< The most threads that it has had at once.
  std::size_t active = 0;           ///< Threads that have a task.
  std::size_t queued = 0;           ///< Tasks that wait for a thread, or for their time.

  std::uint64_t submitted = 0;  ///< Tasks that it accepted. Each run of a periodic task is one.
  std::uint64_t completed = 0;  ///< Tasks that its threads have finished with, however they ended.
  std::uint64_t failed = 0;     ///< Completed tasks that threw anything but Cancelled.
  std::uint64_t cancelled = 0;  ///< Tasks cancelled while they were queued or running, or drained by a shutdown.
  std::uint64_t rejected = 0;   ///< Tasks that went to the rejection policy, were evicted, or had queued for too long.

  /// From when a task was accepted, or fell due, to its start; and from there to its end. Every task is timed, unless
  /// one thread handles hundreds of them less than two microseconds apart. While that lasts only a random sample is
  /// timed, and the counts are estimates.
  Histogram queue_time{};
  Histogram run_time{};
};

}  // namespace bobbin
