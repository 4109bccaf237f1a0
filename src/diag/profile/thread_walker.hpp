#pragma once

#include <chrono>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>

#include "diag/dump/lock_holders.hpp"
#include "diag/dump/snapshot.hpp"
#include "diag/stacks/stack_table.hpp"
#include "diag/stacks/virtual_sample.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {

class SchedulerCore;

/// What is cheap to read of a thread, and enough to decide whether to sample it.
struct ThreadSummary {
  std::uint64_t id = 0;
  WaitReason reason = WaitReason::kNone;
  const ThreadControl* control = nullptr;  // of a virtual thread; valid only during Choose
};

struct SampledThread {
  ThreadSnapshot thread;  // with no stack if it is running
  pid_t runs_on = 0;      // the platform thread that runs it, or 0
  std::size_t weight = 0;
};

/// Walks all threads of both kinds, but for the carriers and the caller, and reads those that are chosen as a dump
/// would. It interrupts none. For one thread.
class ThreadWalker {
 public:
  /// Returns the thread's weight, or 0 to skip it. It may run under a lock that keeps threads from starting or ending.
  using Choose = FunctionRef<std::size_t(const ThreadSummary&)>;

  /// Runs under no lock, as soon as the thread has been read.
  using Take = FunctionRef<void(const SampledThread&)>;

  explicit ThreadWalker(StackTable& stacks) : stacks_(stacks) {}

  void walk(Choose choose, Take take);
  void walk_virtual_threads(Choose choose, Take take);

  /// Reads the holder at once, if it is one of the platform threads that the last walk met.
  [[nodiscard]] std::optional<SampledThread> read_platform_thread(const LockHolder& holder);

 private:
  /// What the kernel last said of a platform thread. It stays valid while the thread is blocked and its CPU time does
  /// not change, which saves reading /proc for each idle thread in each walk.
  struct KernelView {
    std::chrono::nanoseconds cpu_time{};
    std::string name{};
    bool is_gone = false;
    bool is_blocked = false;
    std::size_t stack = 0;
    std::uintptr_t stack_pointer = 0;
    const void* mutex = nullptr;  // one of glibc's
  };

  void walk_scheduler(SchedulerCore& scheduler, Choose choose, Take take);
  void walk_platform_threads(Choose choose, Take take);
  [[nodiscard]] std::optional<SampledThread> sample_of(const RegisteredThread& thread, std::size_t weight);
  [[nodiscard]] SampledThread finish_reading(VirtualSample sample, std::size_t weight);
  [[nodiscard]] const KernelView& view_of(pid_t kernel_id);
  static void apply(const KernelView& view, pid_t kernel_id, SampledThread& sampled) noexcept;

  StackTable& stacks_;
  std::unordered_set<pid_t> skipped_;               // the carriers, and the fallback's pthreads
  std::vector<RegisteredThread> platform_threads_;  // all others, registered or not
  std::unordered_map<pid_t, KernelView> views_;
  std::vector<std::uintptr_t> scratch_ = std::vector<std::uintptr_t>(kLargestImage / sizeof(std::uintptr_t));
};

}  // namespace bobbin::detail
