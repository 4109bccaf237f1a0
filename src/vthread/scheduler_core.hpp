#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "vthread/balancer.hpp"
#include "vthread/stall.hpp"

namespace bobbin::detail {

/// A scheduler's carriers, from their start to their end. Spares follow the regular ones in the balancer's list.
class SchedulerCore : public ListNode<SchedulerCore>, Immovable {
 public:
  explicit SchedulerCore(SchedulerOptions options);

  /// Stops every thread and waits for it, and then for the carriers.
  ~SchedulerCore();

  [[nodiscard]] static SchedulerCore& of(Scheduler& scheduler) noexcept { return *scheduler.core_; }

  /// Visits every scheduler in the process, under a lock that keeps them alive.
  static void for_each(FunctionRef<void(SchedulerCore&)> visit);

  /// Visits their threads, each under the lock of its roster. One that is moving between rosters may be missed.
  static void for_each_thread(FunctionRef<void(const ThreadControl&)> visit);

  /// for_each() for a long visit, which the watchdog need not wait for. One runs at a time.
  static void inspect_each(FunctionRef<void(SchedulerCore&)> visit);

  [[nodiscard]] SchedulerOptions options() const {
    return {.name = name_, .carriers = parallelism_, .max_spares = max_spares_};
  }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Balancer& balancer() noexcept { return balancer_; }
  [[nodiscard]] SchedulerStats stats() const noexcept;

  // For carriers.
  [[nodiscard]] bool is_stopping() const noexcept { return stopping_.load(); }
  void announce_empty_carrier() const noexcept;

  // For the watchdog, in supervision.cpp.

  /// Examines each carrier, and starts or drains spares. Returns whether any carrier has been at work.
  [[nodiscard]] bool supervise(Deadline time, Duration threshold, std::vector<Stall>& stalls,
                               std::vector<Event>& events);
  [[nodiscard]] bool is_asleep() const noexcept;

 private:
  Carrier& add_carrier(std::string name);
  void stop_threads() noexcept;
  void end_carriers() noexcept;
  void add_spare();
  void keep_parallelism(std::size_t healthy, std::vector<Event>& events);

  const std::string name_;
  const std::size_t parallelism_;
  const std::size_t max_spares_;
  std::atomic<bool> stopping_{false};
  std::atomic<std::uint64_t> stalls_{0};
  bool lacks_spare_ = false;  // and has said so
  std::vector<std::unique_ptr<Carrier>> owned_carriers_;
  std::vector<std::thread> regular_threads_;
  Balancer balancer_;
};

}  // namespace bobbin::detail
