#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "vthread/scheduler/carrier.hpp"
#include "vthread/watchdog/stall.hpp"

namespace bobbin::detail {

/// After this, a thread that holds its carrier has stalled it.
inline constexpr std::chrono::milliseconds kStallThreshold{20};

/// One round of the watchdog's checks.
struct Tick {
  Deadline time;

  /// Since the last tick. It is capped, so that time for which a debugger stopped the process is not taken for a stall.
  std::chrono::nanoseconds elapsed;

  /// How long a stall lasts before it is reported.
  Duration threshold;
};

/// The watchdog's state for one carrier. A thread that holds the carrier for a time slice is asked to yield. The
/// carrier is marked stuck if the thread keeps computing, or as soon as it is seen asleep in the kernel. It is not
/// marked if the thread is only waiting for a CPU, since a spare would add to the overload.
class StallDetector {
 public:
  enum class State : std::uint8_t {
    kAsleep,
    kSwitching,
    kHeld,      // by one thread, for so long that the watchdog polls its timers and descriptors
    kLongHeld,  // the same, but already marked and reported, so it needs no more ticks
  };

  struct Finding {
    State state = State::kAsleep;
    bool has_switched = false;
    bool has_made_calls = false;    // announced ones, as with BlockingCall
    bool has_just_blocked = false;  // and has been marked stuck for it
    bool may_lack_cpu = false;      // if it is held, the cause may be that its thread gets no CPU
    std::optional<Stall> stall{};
  };

  /// A spare whose platform thread has ended counts as asleep.
  [[nodiscard]] static bool is_asleep(Carrier& carrier) noexcept;

  [[nodiscard]] Finding examine(Carrier& carrier, const Tick& tick);

  /// Whether a carrier of the awake set is as it was at the last examination.
  [[nodiscard]] bool is_unchanged(Carrier& carrier) const noexcept;

 private:
  enum class Hold : std::uint8_t { kUnknown, kBusy, kBlocked };

  void restart(Carrier& carrier, Deadline time) noexcept;
  void examine_hold(Carrier& carrier, const Tick& tick, Finding& finding);
  [[nodiscard]] Hold how_held(pid_t kernel_id, Deadline time);
  [[nodiscard]] std::optional<Stall> describe_stall(Carrier& carrier, Deadline time, Hold hold) const;

  std::uint64_t switches_ = 0;
  std::uint32_t call_sequence_ = 0;
  State state_ = State::kAsleep;
  Deadline since_;
  std::chrono::nanoseconds held_{};
  std::chrono::nanoseconds in_call_{};
  bool has_had_cpu_ = false;  // during this hold
  bool is_reported_ = false;

  struct CpuSample {
    Deadline time;
    std::chrono::nanoseconds cpu_time;
  };
  std::optional<CpuSample> first_sample_;
  CpuSample last_sample_{};
  Deadline next_state_query_;
};

}  // namespace bobbin::detail
