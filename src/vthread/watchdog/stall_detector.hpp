#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "vthread/scheduler/carrier.hpp"
#include "vthread/watchdog/stall.hpp"

namespace bobbin::detail {

/// After this, a thread that holds its carrier has stalled it.
inline constexpr std::chrono::milliseconds kStallThreshold{20};

/// One look of the watchdog's.
struct Tick {
  Deadline time;

  /// Since the last, but only up to a limit: time also passes while a debugger holds the whole process.
  std::chrono::nanoseconds elapsed;

  /// When a stall is reported.
  Duration threshold;
};

/// The watchdog's judgement of one carrier. A thread that holds it is asked to yield after a slice. The carrier is
/// marked stuck if the thread computes on all the same, or as soon as it is seen to sleep in the kernel. One that is
/// merely kept from a CPU is not, since a spare would only add to the crowd.
class StallDetector {
 public:
  enum class State : std::uint8_t {
    kAsleep,
    kMoving,
    kHeld,     // by one thread, for long enough that its timers and descriptors are neglected
    kSettled,  // the same, and there is no more to decide or to report until that ends
  };

  struct Finding {
    State state = State::kAsleep;
    bool has_moved = false;
    bool has_made_calls = false;    // that it announced
    bool has_just_blocked = false;  // and has been marked stuck for it
    bool may_lack_cpu = false;      // if it is held, nothing shows yet that its thread is the cause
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

  std::uint64_t beats_ = 0;
  std::uint32_t call_edges_ = 0;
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
  Deadline asks_kernel_at_;
};

}  // namespace bobbin::detail
