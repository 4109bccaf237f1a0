#pragma once

#include <poll.h>

#include <vector>

#include "base/soft_limit.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/watchdog/stall_detector.hpp"

namespace bobbin::detail {

/// What one tick has found in all schedulers.
struct TickReport {
  bool has_switched = false;  // some carrier has, since the last tick
  bool needs_ticks = false;   // some carrier is kSwitching or kHeld
  bool needs_short_ticks = false;
  bool has_just_blocked = false;
  Deadline next_due = kNever;
  std::vector<pollfd> pollers;  // of the carriers that are held
  std::vector<Stall> stalls;
  std::vector<Event> failures;
};

/// What the watchdog does for one scheduler. It finds the carriers that one thread holds, polls their timers and
/// descriptors, and starts spares if threads are waiting while there is a shortage.
class Supervisor {
 public:
  explicit Supervisor(const SchedulerCore& scheduler) noexcept : limit_(scheduler.limit_on_spares()) {}

  void tick(SchedulerCore& scheduler, const Tick& tick, ReadyEvents& ready, TickReport& report);

  /// Whether every carrier is as it was at the last tick.
  [[nodiscard]] bool is_unchanged(SchedulerCore& scheduler) const noexcept;

 private:
  struct Needs {
    bool threads_wait = false;          // in some carrier's queue
    Carrier* without_thread = nullptr;  // a regular carrier whose platform thread has ended
  };

  void provide_carriers(SchedulerCore& scheduler, Needs needs, Deadline time, TickReport& report);
  void start_spare_within_limit(SchedulerCore& scheduler, Deadline time, TickReport& report);

  std::vector<StallDetector> detectors_;  // by carrier
  SoftLimit limit_;
  std::uint64_t progress_ = 0;  // ticks at which some carrier had switched
  Deadline next_hand_off_skip_;
  Deadline next_attempt_;       // after a failure
  bool lacks_carrier_ = false;  // a failure has been reported; no other is until a spare has started
};

}  // namespace bobbin::detail
