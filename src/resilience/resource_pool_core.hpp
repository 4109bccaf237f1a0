#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>

#include <bobbin/resilience/detail/untyped_pool.hpp>
#include <bobbin/timer/detail/timer.hpp>

#include "metrics/component.hpp"
#include "park/event_count.hpp"

// A pool has max_size slots. Each is free, or holds a resource, a maker, or a borrower that is about to start a maker.
// A resource that is being destroyed keeps its slot until it is gone, so that its successor does not overlap it.
//
// A maker has a thread of its own. Were it to run on the borrower's, a maker that hung would keep the borrower from
// taking a resource that another had given back and, if it ignored stops, from timing out.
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
  struct Maker;

  /// A call of acquire(). `lock_` guards its fields while it is in a list.
  struct Borrower : ListNode<Borrower> {
    Deadline arrival = now();
    IntrusiveList<Borrower>* list = nullptr;
    bool has_slot = false;
    Maker* maker = nullptr;

    Resource* resource = nullptr;
    bool is_made_for_it = false;
    std::exception_ptr failure;
    bool has_timed_out = false;
    EventCount changed;
  };

  /// A call of `make_`. Its thread owns it.
  struct Maker final : Work, ListNode<Maker> {
    void run() noexcept override;

    /// A virtual thread can fail after it has been started and before it begins.
    void drop(const std::exception_ptr& failure) noexcept override;

    std::shared_ptr<ResourcePoolCore> pool;
    StopState stop;
    Deadline start = now();
    Deadline stop_at = kNever;     // once its borrower has timed out
    Deadline time_limit = kNever;  // at which it loses its slot, and leaves `makers_`
    Borrower* borrower = nullptr;  // while that waits
  };

  /// Runs sweep() when the next resource or maker is due.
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

  // Lending, in resource_pool_core.cpp.
  void arrive(Borrower& borrower);
  void await_resource(Borrower& borrower);
  [[nodiscard]] bool passes_check(Borrower& borrower) const;
  void replace(Borrower& borrower, std::uint64_t ResourcePoolStats::* cause) noexcept;
  void withdraw(Borrower& borrower) noexcept;
  void offer(Resource& resource) noexcept BOBBIN_REQUIRES(lock_);
  void end_wait(Borrower& borrower) noexcept BOBBIN_REQUIRES(lock_);
  void free_slot() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] Resource* take_idle() noexcept BOBBIN_REQUIRES(lock_);
  static void retire(Resource& resource, std::uint64_t ResourcePoolStats::* cause) noexcept;
  static void destroy(Resource* resource) noexcept;
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::vector<Metric> measure() const;

  // Making and expiry, in resource_pool_upkeep.cpp.
  void start_maker(Borrower& borrower);
  static void finish_maker(Maker& maker, Resource* made, std::exception_ptr failure) noexcept;
  void hand_over(Maker& maker, Resource*& made, std::exception_ptr& failure) noexcept;
  void stop_maker(Maker& maker, StopCause cause, PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
  void give_up_on(Maker& maker, StopCause cause, PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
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
  IntrusiveList<Maker> makers_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<Borrower> making_ BOBBIN_GUARDED_BY(lock_);  // those with a slot or a maker, which came before
  IntrusiveList<Borrower> queued_ BOBBIN_GUARDED_BY(lock_);  // those with neither
  ResourcePoolStats stats_ BOBBIN_GUARDED_BY(lock_);         // all but `in_use`

  Maker* patient_maker_ BOBBIN_GUARDED_BY(lock_) = nullptr;           // see withdraw()
  std::chrono::nanoseconds time_to_make_ BOBBIN_GUARDED_BY(lock_){};  // that the last of those had, or a success took

  Sweeper sweeper_{*this};
  Deadline next_sweep_ BOBBIN_GUARDED_BY(lock_) = kNever;
  std::size_t background_work_ BOBBIN_GUARDED_BY(lock_) = 0;  // makers and sweeps that close() has to wait for
  EventCount background_work_ended_;

  std::optional<Component> component_;  // until close()
};

}  // namespace bobbin::detail
