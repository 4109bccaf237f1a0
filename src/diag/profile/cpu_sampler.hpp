#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>

#include "diag/dump/snapshot.hpp"
#include "diag/stacks/sample_timers.hpp"
#include "diag/stacks/stack_table.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {

struct CpuSample {
  ThreadSnapshot thread;  // virtual or not, with its labels and its stack
  pid_t kernel_id = 0;    // of the platform thread that ran it
  std::chrono::nanoseconds cpu_time{};
  std::vector<const void*> locks_held{};  // of those that are watched
};

/// Has every other platform thread copy its stack, in a signal handler, each time that it has used kPeriod of CPU. The
/// handler leaves the copy in a slot, and the owner of this object unwinds it. For one thread.
class CpuSampler final : SampleTimers::Receiver {
 public:
  static constexpr std::chrono::milliseconds kPeriod{10};
  static constexpr std::size_t kMostLocksWatched = 8;

  using Take = FunctionRef<void(CpuSample)>;

  explicit CpuSampler(StackTable& stacks);

  /// Starts to sample new threads, and returns whether there were any. A thread that blocks the signal instead gives a
  /// sample without a stack, for the CPU time that it has used since the last call.
  bool find_threads(Take take);

  /// Empties the slots, which have room for about 80 ms of samples. A sample whose slot is still full is lost.
  void collect(Take take);

  /// From now on a sample tells which of these locks its thread holds. Those beyond kMostLocksWatched are left out.
  void watch(std::span<const WaitStatus> locks) noexcept;

 private:
  struct Slot {
    // kFree -> kFilling  a handler (acquire)
    //       -> kFull     the same handler, releasing the other fields to collect()
    //       -> kFree     collect(), releasing them to the next handler
    enum class State : std::uint8_t { kFree, kFilling, kFull };

    std::atomic<State> state{State::kFree};
    unsigned expiries = 0;
    pid_t kernel_id = 0;
    std::uint64_t thread_id = 0;
    bool is_virtual = false;
    const char* executor = nullptr;
    std::array<char, kLongestPublishedName + 1> name{};
    std::array<const void*, kMostLocksWatched> locks_held{};
    InterruptedStack stack;
  };

  /// Relaxed. A handler that mixes the fields of two locks reads through the kernel, and at worst finds no holder.
  struct WatchedLock {
    std::atomic<const void*> object{nullptr};
    std::atomic<WaitReason> reason{WaitReason::kNone};
  };

  struct KnownThread {
    std::string name{};  // the kernel's
    bool has_timer = false;
    std::chrono::nanoseconds cpu_time{};  // how much of its CPU time has been sampled
  };

  void on_sample(const Registers& registers, unsigned expiries) noexcept override;
  void note_locks_held(Slot& slot) const noexcept;
  void refresh_timer(pid_t kernel_id, KnownThread& thread, Take take);

  StackTable& stacks_;
  std::map<pid_t, KnownThread> threads_;
  std::minstd_rand random_;
  std::vector<Slot> slots_;
  std::atomic<std::size_t> next_slot_{0};
  std::array<WatchedLock, kMostLocksWatched> watched_;
  SampleTimers timers_{*this};  // last, so that no handler outlives the rest
};

}  // namespace bobbin::detail
