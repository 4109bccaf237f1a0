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
#include "diag/profile/thread_walker.hpp"

// A profile is made of samples alone, so the runtime does nothing for it, whether one is being taken or not.
//
// CPU time comes from a CpuSampler. Other time comes from rounds. A round walks the threads, reads a sample of them,
// and counts each for the time since the last round, times its weight. A running thread's stack cannot be read from
// outside, and interrupting it takes a kernel tick, by when it may have released a lock. So for a running thread a
// round uses the latest CPU sample of its platform thread, or the latest sample that held that lock.
//
// Having each wait time itself, as Go's block profile does, was rejected. It misses waits that have not ended and calls
// that block in the kernel, costs every wait, and can show where a holder unlocked but not what it was doing.

namespace bobbin::detail {

/// One profile, which starts at construction. For one platform thread with a large stack, which is not sampled.
class Profiler : Immovable {
 public:
  explicit Profiler(ProfileKind kind);

  /// When advance() is next to be called.
  [[nodiscard]] Deadline next_step() const noexcept;

  void advance();

  /// Must be the last call.
  [[nodiscard]] ProfileData finish();

 private:
  /// Spaces a task out so that it takes a fixed share of a CPU at most, however many threads there are.
  class Throttle {
   public:
    [[nodiscard]] Deadline due() const noexcept { return due_; }
    void run(std::chrono::nanoseconds shortest_gap, FunctionRef<void()> task);

   private:
    Deadline due_;
    std::array<std::chrono::nanoseconds, 3> costs_{};  // the latest first
  };

  /// What a wall profile knows of a platform thread that runs.
  struct RunningThread {
    ThreadSnapshot latest;  // its latest CPU sample, or until the first, the thread that a round found on it
    bool has_sample = false;
    std::chrono::nanoseconds pending_time{};  // running time that awaits the first sample's stack
  };

  /// The running holder of a lock. A holder that could not be read may have been blocked briefly and not running, so
  /// holders count as running for no longer than their CPU samples add up to.
  struct RunningHolder {
    ThreadSnapshot latest;
    std::chrono::nanoseconds cpu_time_left{};
  };

  void add_running(const SampledThread& sampled, std::chrono::nanoseconds time);
  void flush_running_threads();
  void collect_cpu_samples();
  void take(CpuSample sample);
  void run_round();
  [[nodiscard]] std::size_t weight_of(const ThreadSummary& summary, Deadline last_round) noexcept;
  void add_waits_for_locks(const std::vector<SampledThread>& waiters, std::chrono::nanoseconds elapsed);
  [[nodiscard]] static std::chrono::nanoseconds cpu_time_of_others() noexcept;

  const ProfileKind kind_;
  ProfileTable table_;
  ThreadWalker walker_{table_.stacks()};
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
  Throttle rounds_;
  Throttle searches_for_threads_;
};

}  // namespace bobbin::detail
