#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>

#include <bobbin/resilience/detail/untyped_pool.hpp>
#include <bobbin/timer/detail/timer.hpp>

#include "metrics/component.hpp"
#include "park/event_count.hpp"

// A pool has max_size slots. Each is free, or holds a resource, a factory call, or a borrower that is about to start
// one. A resource keeps its slot until its destructor has returned, so that its replacement cannot exceed max_size.
//
// Each factory call has its own thread. On the borrower's thread, a call that hung would keep the borrower from taking
// a resource that another had returned and, if it ignored stops, from timing out.
//
// Invariants: nobody waits while a resource is idle, and nobody is queued while a slot is free.

namespace bobbin::detail {

class ResourcePoolCore : public std::enable_shared_from_this<ResourcePoolCore> {
 public:
  ResourcePoolCore(ResourcePoolOptions options, UntypedPool::Make make, UntypedPool::Check is_healthy);

  [[nodiscard]] Resource& acquire();

  // These may destroy the pool's last resource, and with it the core.
  static void give_back(Resource& resource) noexcept;
  static void discard(Resource& resource) noexcept;

  /// For the ResourcePool's destructor.
  void close() noexcept;

  [[nodiscard]] ResourcePoolStats stats() const;

 private:
  struct FactoryCall;

  /// A call of acquire(). `lock_` guards its fields while it is in a list.
  struct Borrower : ListNode<Borrower> {
    Deadline arrival = now();
    IntrusiveList<Borrower>* list = nullptr;
    bool has_slot = false;
    FactoryCall* call = nullptr;

    Resource* resource = nullptr;
    bool is_new = false;
    std::exception_ptr failure;
    bool has_timed_out = false;
    EventCount changed;
  };

  /// A call of `make_`. Its thread owns it.
  struct FactoryCall final : Work, ListNode<FactoryCall> {
    void run() noexcept override;

    /// Called if the thread cannot be started, or is virtual and then gets no stack.
    void drop(const std::exception_ptr& failure) noexcept override;

    std::shared_ptr<ResourcePoolCore> pool;
    StopState stop;
    Deadline start = now();
    Deadline stop_at = kNever;     // set when its borrower times out
    Deadline time_limit = kNever;  // at which it loses its slot, and leaves `factory_calls_`
    Borrower* borrower = nullptr;  // null once the borrower has stopped waiting
  };

  /// Runs sweep() when the next resource expires or the next factory call is to be stopped.
  class Sweeper final : public Timer, public Work {
   public:
    explicit Sweeper(ResourcePoolCore& pool) noexcept : pool_(pool) {}

    /// Set as it expires, and cleared by sweep(). Relaxed: whoever reads it has disarmed the timer first.
    std::atomic<bool> has_expired{false};

   private:
    Work* expire() noexcept override;
    void run() noexcept override { pool_.sweep(); }
    void drop(const std::exception_ptr& /*failure*/) noexcept override { run(); }

    ResourcePoolCore& pool_;
  };

  // Acquiring and returning, in resource_pool_core.cpp.
  void take_or_enqueue(Borrower& borrower);
  void await_resource(Borrower& borrower);
  [[nodiscard]] bool passes_check(Borrower& borrower) const;
  void replace(Borrower& borrower, std::uint64_t ResourcePoolStats::* cause) noexcept;
  void withdraw(Borrower& borrower) noexcept;
  void offer(Resource& resource) noexcept BOBBIN_REQUIRES(lock_);
  void end_wait(Borrower& borrower) noexcept BOBBIN_REQUIRES(lock_);
  void free_slot() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] Resource* take_idle() noexcept BOBBIN_REQUIRES(lock_);
  static void destroy_and_free_slot(Resource& resource, std::uint64_t ResourcePoolStats::* cause) noexcept;
  static void destroy(Resource* resource) noexcept;
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::vector<Metric> measure() const;

  // Making and expiry, in resource_pool_background.cpp.
  void start_factory_call(Borrower& borrower);
  static void finish_factory_call(FactoryCall& call, Resource* made, std::exception_ptr failure) noexcept;
  void deliver(FactoryCall& call, Resource*& made, std::exception_ptr& failure) noexcept;
  void stop_factory_call(FactoryCall& call, StopCause cause, PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
  void abandon_factory_call(FactoryCall& call, StopCause cause, PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
  void sweep_by(Deadline due) noexcept BOBBIN_REQUIRES(lock_);
  void sweep() noexcept;
  void end_background_work() noexcept;

  const ResourcePoolOptions options_;
  UntypedPool::Make make_;
  UntypedPool::Check is_healthy_;

  mutable Lock lock_;
  bool is_closed_ BOBBIN_GUARDED_BY(lock_) = false;
  std::size_t used_slots_ BOBBIN_GUARDED_BY(lock_) = 0;
  IntrusiveList<Resource> idle_ BOBBIN_GUARDED_BY(lock_);  // the most recently used first, so that a surplus expires
  IntrusiveList<FactoryCall> factory_calls_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<Borrower> making_ BOBBIN_GUARDED_BY(lock_);  // with a slot or a factory call; served first
  IntrusiveList<Borrower> queued_ BOBBIN_GUARDED_BY(lock_);  // with neither
  ResourcePoolStats stats_ BOBBIN_GUARDED_BY(lock_);         // all but `in_use`

  FactoryCall* extended_call_ BOBBIN_GUARDED_BY(lock_) = nullptr;     // see withdraw()
  std::chrono::nanoseconds time_to_make_ BOBBIN_GUARDED_BY(lock_){};  // of the last success or extended call

  Sweeper sweeper_{*this};
  Deadline next_sweep_ BOBBIN_GUARDED_BY(lock_) = kNever;
  std::size_t background_work_ BOBBIN_GUARDED_BY(lock_) = 0;  // factory calls and sweeps that close() waits for
  EventCount background_work_ended_;

  std::optional<Component> component_;  // until close()
};

}  // namespace bobbin::detail
