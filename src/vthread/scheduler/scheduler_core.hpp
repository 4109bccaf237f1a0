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
#include "vthread/scheduler/call_places.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduling_delays.hpp"
#include "vthread/thread/registry.hpp"

namespace bobbin::detail {

/// A scheduler's carriers, from their start to their end, and what they share.
class SchedulerCore : public ListNode<SchedulerCore>, Immovable {
 public:
  /// Keeps the scheduler from being destroyed, for a thread that is none of its carriers and has made one of its
  /// threads able to run or to count as ended. That may be the last.
  class [[nodiscard]] Visit : Immovable {
   public:
    explicit Visit(SchedulerCore& scheduler) noexcept : visitors_(scheduler.visitors_) { ++visitors_; }
    ~Visit() { --visitors_; }

   private:
    std::atomic<std::uint32_t>& visitors_;
  };

  /// The context kind has been chosen, and the watchdog runs.
  explicit SchedulerCore(SchedulerOptions options);

  /// Stops every thread and waits for it, and then for the carriers.
  ~SchedulerCore();

  [[nodiscard]] static SchedulerCore& of(Scheduler& scheduler) noexcept { return *scheduler.core_; }

  /// Visits every scheduler in the process, under a lock that keeps them alive.
  static void for_each(FunctionRef<void(SchedulerCore&)> visit);

  /// for_each() for a long visit, which the watchdog need not wait for. One runs at a time.
  static void inspect_each(FunctionRef<void(SchedulerCore&)> visit);

  /// With the defaults filled in, but for `max_spares`.
  [[nodiscard]] const SchedulerOptions& options() const noexcept { return options_; }
  [[nodiscard]] const std::string& name() const noexcept { return options_.name; }
  [[nodiscard]] std::size_t parallelism() const noexcept { return options_.carriers; }

  /// No other scheduler has had it.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

  /// The regular ones, and then the spares, of which some may have ended. None is destroyed before the scheduler.
  [[nodiscard]] std::span<Carrier* const> carriers() const noexcept { return {carriers_.get(), carrier_count_.load()}; }

  /// The carriers that may be awake, by their index. The watchdog and the searching carrier look only at these.
  ///
  /// A carrier says that it is awake, and then inserts itself unless it is there. The watchdog erases one that sleeps,
  /// then examines it, and inserts it again unless it still sleeps. All these steps are sequentially consistent, so a
  /// carrier that wakes meanwhile is put back by one of the two.
  [[nodiscard]] IndexSet& awake_set() noexcept { return awake_set_; }

  [[nodiscard]] IdleSet& idle_set() noexcept { return idle_set_; }
  [[nodiscard]] RunQueue& injection_queue() noexcept { return injected_; }
  [[nodiscard]] CallPlaces& call_places() noexcept { return call_places_; }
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

  /// Injects what is in the queue of a carrier that will not run it, and wakes another if any thread waits there.
  void take_over(RunQueue& queue) noexcept;

  /// Takes a thread out of the registry, and wakes its joiners.
  void announce_end(ThreadControl& thread) noexcept;

  /// Its destructor has asked its threads to stop, and then its carriers.
  [[nodiscard]] bool is_stopping() const noexcept { return is_stopping_.load(); }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_.load(); }

  void request_stop() noexcept;

  // For the watchdog.

  /// The limit that applies to spares, and another of the same kind to long calls.
  [[nodiscard]] SoftLimit limit_on_spares() const noexcept;

  /// Starts one, which counts against the shortage. Throws std::system_error.
  void start_spare();

  /// Drops them from the end of carriers(), which thieves and the watchdog walk.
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
  alignas(kCacheLine) std::atomic<std::uint32_t> visitors_{0};
  std::atomic<std::uint64_t> stalls_{0};
  CallPlaces call_places_;
};

}  // namespace bobbin::detail
