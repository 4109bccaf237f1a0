#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diag/stacks/symboliser.hpp"
#include "metrics/component.hpp"
#include "pool/service/executor_info.hpp"
#include "trace/wait_status.hpp"

// All that a dump says, as plain values. Threads are read one by one while the program runs, so it is not one instant.

namespace bobbin::detail {

/// The id of a platform thread that has never used bobbin is this plus its kernel id. The sum is exact in a double.
inline constexpr std::uint64_t kFirstForeignId = 9'000'000'000'000'000;

enum class ThreadState : std::uint8_t {
  kUnstarted,  // a virtual thread that has not begun
  kReady,      // a virtual thread that waits for a carrier
  kRunning,    // or waiting for a CPU
  kWaiting,    // in one of bobbin's waits
  kBlocked,    // in the kernel, for something else
};

struct ThreadSnapshot {
  std::uint64_t id = 0;
  std::string name{};
  const char* executor = nullptr;  // its label
  pid_t kernel_id = 0;             // 0 for a virtual thread
  ThreadState state = ThreadState::kRunning;
  std::optional<Deadline> since{};
  std::uint64_t progress = 0;  // differs in a later snapshot if it has run in between

  WaitStatus wait{};                     // while kBlocked, `object` without a reason is one of glibc's mutexes
  std::uint64_t owner = 0;               // holds the lock, is being joined, or will settle the future
  std::size_t awaited_queue = 0;         // the container whose queue has the future's task, if all of its threads wait
  std::string component{};               // the kind and name of that object, if it is a component
  std::optional<Deadline> stopped_at{};  // when its task was asked to stop, if it goes on all the same

  std::optional<std::size_t> carrier{};  // the carrier that it is mounted on, or is itself
  std::size_t scheduler = 0;             // of a virtual thread: the container of its carriers
  pid_t libc_id = 0;                     // of a virtual thread: its owner id in glibc's locks, if readable
  bool is_mounted = false;
  bool is_in_call = false;  // in a BlockingCall
  const char* pinned_by = nullptr;
  const void* body = nullptr;     // of an unstarted thread
  const void* control = nullptr;  // the first to join a virtual thread waits on this, and others on `ended`
  const void* ended = nullptr;
  std::span<const std::byte> stack_memory{};  // of a mounted thread; only compared

  std::uintptr_t futex_word = 0;  // the futex that it is blocked on without a time limit, or 0
  std::uintptr_t stack_pointer = 0;

  std::size_t container = 0;
  std::size_t stack = 0;

  [[nodiscard]] bool is_virtual() const noexcept { return kernel_id == 0; }
};

struct CarrierSnapshot {
  std::string name{};
  std::size_t container = 0;
  pid_t kernel_id = 0;
  pid_t running_kernel_id = 0;  // in the fallback, the mounted thread's own
  std::uint64_t thread_id = 0;
  std::uint64_t mounted = 0;  // the id of the virtual thread on it, or 0
  bool is_stuck = false;      // that thread is blocked in the kernel, or has held the carrier for 20 ms
};

/// The root, a scheduler's carriers, an executor or a scope.
struct Container {
  std::string name{};
  std::optional<ExecutorInfo> executor{};
  std::size_t queued = 0;
  bool has_no_spare_left = false;  // of a scheduler: its max_spares allows no more
  std::size_t parent = 0;
  std::vector<std::size_t> threads{};
  std::vector<std::uint64_t> busy{};  // the threads that have a task
};

struct Snapshot {
  std::chrono::system_clock::time_point date;
  Deadline time;
  std::vector<ThreadSnapshot> threads;  // by id
  std::vector<CarrierSnapshot> carriers;
  std::vector<Container> containers{{}};  // the first is the root
  std::vector<SourceStack> stacks{{}};    // all different; the first is empty
  std::vector<std::vector<std::uint64_t>> deadlocks;
  std::vector<ComponentReport> components;

  /// Null if there is none.
  [[nodiscard]] const ThreadSnapshot* find(std::uint64_t id) const noexcept;

  /// If `thread` cannot run because every carrier is stuck and no spare may start, the id of a thread that holds one of
  /// those carriers. Otherwise 0.
  [[nodiscard]] std::uint64_t holding_up(const ThreadSnapshot& thread) const noexcept;

  /// The indices of the containers, each followed by all that it contains.
  [[nodiscard]] std::vector<std::size_t> containers_in_order() const;
};

/// Covers every thread but the caller, which must be a platform thread with a large stack. Works while every carrier is
/// stuck.
[[nodiscard]] Snapshot take_snapshot();

/// The same with no stacks and no deadlocks, which is much quicker.
[[nodiscard]] Snapshot take_snapshot_without_stacks();

}  // namespace bobbin::detail
