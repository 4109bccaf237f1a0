#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "base/clock.hpp"
#include "diag/profile/cpu_sampler.hpp"
#include "diag/profile/profile_table.hpp"
#include "diag/profile/stratified_sample.hpp"
#include "diag/profile/thread_survey.hpp"

// A profile is made of samples alone, so the runtime does nothing for it, whether one is being taken or not.
//
// CPU time comes from a CpuSampler. Other time comes from rounds: each walks the threads, reads some, and counts each
// for the time since the last round and for the threads that it stands for. A running thread's stack cannot be read
// from outside, and interrupting it takes a tick of the kernel's clock, by when it may have let go of a lock. So a
// round uses the latest CPU sample of that platform thread, or the latest whose thread held that lock.
//
// Having each wait time itself, as Go's block profile does, was rejected. It misses waits that have not ended and calls
// that block in the kernel, costs every wait, and can show where a holder unlocked but not what it was doing.

namespace bobbin::detail {

/// One profile, from its construction on. For one platform thread with room on its stack, which is left out of it.
class Profiler : Immovable {
 public:
  explicit Profiler(ProfileKind kind);

  /// When advance() is next to be called.
  [[nodiscard]] Deadline next_step() const noexcept;

  void advance();

  /// Call it once, and nothing afterwards.
  [[nodiscard]] ProfileData finish();

 private:
  /// Spaces a task out so that it takes a fixed share of a CPU at most, however many threads there are.
  class Pace {
   public:
    [[nodiscard]] Deadline due() const noexcept { return due_; }
    void run(std::chrono::nanoseconds shortest_gap, FunctionRef<void()> task);

   private:
    Deadline due_;
    std::array<std::chrono::nanoseconds, 3> costs_{};  // the latest first
  };

  /// Of a platform thread, for a wall profile.
  struct RunningThread {
    ThreadSnapshot latest;  // its latest CPU sample, or until it has one, what a round saw it run
    bool has_sample = false;
    std::chrono::nanoseconds time_owed{};  // for which it was seen to run before its first sample
  };

  /// Of a lock. A holder that could not be read may have been blocked, only briefly. So holders count as running for no
  /// longer than their CPU samples add up to.
  struct RunningHolder {
    ThreadSnapshot latest;
    std::chrono::nanoseconds cpu_time_left{};
  };

  void add_running(const Sighting& sighting, std::chrono::nanoseconds time);
  void settle_running_threads();
  void collect_cpu_samples();
  void take(CpuSample sample);
  void survey();
  [[nodiscard]] std::size_t weight_of(const Glance& glance, Deadline last_round) noexcept;
  void add_waits_for_locks(const std::vector<Sighting>& waiters, std::chrono::nanoseconds elapsed);
  [[nodiscard]] static std::chrono::nanoseconds cpu_time_of_others() noexcept;

  const ProfileKind kind_;
  ProfileTable table_;
  ThreadSurvey survey_{table_.stacks()};
  std::minstd_rand random_;
  StratifiedSample choice_;
  std::optional<CpuSampler> cpu_;  // a profile of waits needs it only once it has met a lock
  std::map<pid_t, RunningThread> running_;
  std::map<const void*, RunningHolder> running_holders_;
  const std::chrono::system_clock::time_point date_ = std::chrono::system_clock::now();
  const Deadline start_ = real_now();
  Deadline last_round_ = start_;
  Deadline collected_at_ = start_;
  std::chrono::nanoseconds cpu_time_accounted_for_ = cpu_time_of_others();
  bool has_new_threads_ = false;
  Pace rounds_;
  Pace searches_for_threads_;
};

}  // namespace bobbin::detail
