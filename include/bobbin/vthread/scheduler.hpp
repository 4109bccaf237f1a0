#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <bobbin/pool/histogram.hpp>
#include <bobbin/vthread/options.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

namespace bobbin {

/// The figures are read one carrier at a time, so they are not an atomic snapshot.
struct SchedulerStats {
  std::size_t carriers = 0;        ///< Spares included.
  std::size_t spares = 0;          ///< That exist now. One ends two seconds after it was last needed.
  std::size_t stuck_carriers = 0;  ///< Held by one thread for 20 ms or more, right now, other than in a blocking call.
  std::size_t threads = 0;         ///< Virtual threads that have not ended, whether they have begun or not.
  std::uint64_t threads_started = 0;
  std::uint64_t stalls = 0;        ///< How many times a carrier has been counted in `stuck_carriers`.
  std::size_t blocking_calls = 0;  ///< Threads that are in offload(), or in a call that the hooks make in place.
  std::size_t waiting_calls = 0;   ///< Threads that wait for a slot in offload() or system().

  /// How long threads were ready, having been started or woken or having yielded, until a carrier ran them. Where that
  /// happens more often than every 2 µs, about one in 64 is timed and stands for the others.
  Histogram scheduling_delay{};
};

/// A separate set of carriers for a group of virtual threads, so that the group cannot hold up other threads. Threads
/// started from its threads belong to it too. Thread-safe.
class Scheduler {
 public:
  /// Starts the carriers. Throws std::invalid_argument for an option out of range, and std::system_error, naming the
  /// limit, if threads or descriptors run out.
  explicit Scheduler(SchedulerOptions options = {});

  /// Asks all its threads to stop, including detached ones and any that they still start, and waits for them. One of
  /// its own threads must not run this, except inside exit(), where the destructor does not wait. Handles may outlive
  /// the scheduler, and so may a call that started or woke one of its threads.
  ~Scheduler();

  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// start_virtual_thread(), in this scheduler.
  template <class F>
  VirtualThread start(F&& body) {
    return detail::start_thread(core_.get(), nullptr, detail::make_work(std::forward<F>(body)));
  }

  template <class F>
  VirtualThread start(ThreadOptions options, F&& body) {
    return detail::start_thread(core_.get(), &options, detail::make_work(std::forward<F>(body)));
  }

  [[nodiscard]] SchedulerStats stats() const;

 private:
  friend class detail::SchedulerCore;

  std::unique_ptr<detail::SchedulerCore> core_;
};

/// The scheduler of threads that are started from outside any. It starts on first use, with BOBBIN_CARRIERS carriers if
/// that is set, and is never destroyed: the process exits without waiting for its threads.
[[nodiscard]] Scheduler& default_scheduler();

}  // namespace bobbin
