#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "base/index_set.hpp"
#include "vthread/scheduler/call_slots.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduling_delays.hpp"
#include "vthread/thread/registry.hpp"

namespace bobbin::detail {

/// A scheduler's carriers, from their start to their end, and what they share.
class SchedulerCore : public ListNode<SchedulerCore>, Immovable {
 public:
  /// Keeps the scheduler alive while a thread other than its carriers queues or ends a virtual thread. If that is the
  /// last one, its end would let the destructor finish while the caller is still using the scheduler.
  class [[nodiscard]] ExternalUse : Immovable {
   public:
    explicit ExternalUse(SchedulerCore& scheduler) noexcept : external_users_(scheduler.external_users_) {
      ++external_users_;
    }
    ~ExternalUse() { --external_users_; }

   private:
    std::atomic<std::uint32_t>& external_users_;
  };

  /// Call choose_context_kind() and start_watchdog() first.
  explicit SchedulerCore(SchedulerOptions options);

  /// Stops every thread and waits for it, and then for the carriers.
  ~SchedulerCore();

  [[nodiscard]] static SchedulerCore& of(Scheduler& scheduler) noexcept { return *scheduler.core_; }

  /// Visits every scheduler in the process, under a lock that keeps them alive.
  static void for_each(FunctionRef<void(SchedulerCore&)> visit);

  /// for_each() for a slow `visit`: it does not block the watchdog. Calls exclude each other.
  static void inspect_each(FunctionRef<void(SchedulerCore&)> visit);

  /// With the defaults filled in, except for `max_spares`.
  [[nodiscard]] const SchedulerOptions& options() const noexcept { return options_; }
  [[nodiscard]] const std::string& name() const noexcept { return options_.name; }
  [[nodiscard]] std::size_t parallelism() const noexcept { return options_.carriers; }

  /// Unique in the process, and never reused.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

  /// The regular ones, and then the spares, of which some may have ended. None is destroyed before the scheduler.
  [[nodiscard]] std::span<Carrier* const> carriers() const noexcept { return {carriers_.get(), carrier_count_.load()}; }

  /// The carriers that may be awake, by their index. The watchdog and the searching carrier scan only these.
  ///
  /// A carrier that wakes clears its heartbeat's asleep flag, and then inserts itself if it is missing. The watchdog
  /// erases a sleeping carrier, reads the flag again, and re-inserts it if it has woken. All these steps are
  /// sequentially consistent, so a carrier that wakes meanwhile is put back by one of the two.
  [[nodiscard]] IndexSet& awake_set() noexcept { return awake_set_; }

  [[nodiscard]] IdleSet& idle_set() noexcept { return idle_set_; }
  [[nodiscard]] RunQueue& injection_queue() noexcept { return injected_; }
  [[nodiscard]] CallSlots& call_slots() noexcept { return call_slots_; }
  [[nodiscard]] ThreadRegistry& registry() noexcept { return registry_; }
  [[nodiscard]] SchedulingDelays& delays() noexcept { return delays_; }
  [[nodiscard]] SchedulerStats stats() const noexcept;

  /// For a thread with these options, which may be null.
  [[nodiscard]] StackClass stack_class_for(const ThreadOptions* options) const noexcept {
    if (options == nullptr) return stack_class_;
    if (options->stack_size != 0) return detail::stack_class_for(options->stack_size);
    return options->compact ? compact_stack_class_ : stack_class_;
  }

  /// Registers a new thread, and schedules it.
  void start(ThreadControl& thread) noexcept;

  /// Queues a thread with the caller's carrier if that is one of these, and otherwise injects it.
  void schedule(ThreadControl& thread) noexcept {
    Carrier* carrier = Carrier::current();
    carrier != nullptr && &carrier->scheduler() == this ? carrier->schedule(thread) : inject(thread);
  }

  void inject(ThreadControl& thread) noexcept;

  /// Moves the threads of a carrier that will not run them to the injection queue, and wakes a carrier if any wait.
  void take_over(RunQueue& queue) noexcept;

  /// Takes a thread out of the registry, and wakes its joiners.
  void announce_end(ThreadControl& thread) noexcept;

  /// The two phases of destruction: the threads have been asked to stop, and then the carriers to exit.
  [[nodiscard]] bool is_stopping() const noexcept { return is_stopping_.load(); }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_.load(); }

  void request_stop() noexcept;

  // For the watchdog.

  /// A new limit for the number of spares. CallSlots gets one of the same kind.
  [[nodiscard]] SoftLimit limit_on_spares() const noexcept;

  /// Starts a spare, which reduces the shortage by one. Throws std::system_error.
  void start_spare();

  /// Drops ended spares from the end of carriers(), so that thieves and the watchdog have fewer to walk.
  void forget_ended_spares() noexcept;

  void count_stall() noexcept { stalls_.fetch_add(1, std::memory_order_relaxed); }

 private:
  Carrier& add_carrier(std::string name, Carrier::Kind kind);
  void end_carriers() noexcept;

  const StackClass compact_stack_class_;
  const SchedulerOptions options_;
  const StackClass stack_class_;
  const std::uint64_t id_ = next_virtual_thread_id();
  const std::size_t most_carriers_;
  const std::unique_ptr<Carrier*[]> carriers_;  // it never moves, so that thieves need no lock
  std::atomic<std::size_t> carrier_count_{0};
  std::vector<std::unique_ptr<Carrier>> owned_carriers_;
  IndexSet awake_set_{most_carriers_};
  std::atomic<bool> is_stopping_{false};
  std::atomic<bool> is_closing_{false};
  ThreadRegistry registry_;
  SchedulingDelays delays_{parallelism()};

  IdleSet idle_set_;
  RunQueue injected_;
  alignas(kCacheLine) std::atomic<std::uint32_t> external_users_{0};
  std::atomic<std::uint64_t> stalls_{0};
  CallSlots call_slots_;
};

}  // namespace bobbin::detail
