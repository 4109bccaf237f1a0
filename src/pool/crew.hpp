#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/time.hpp>

#include "base/platform.hpp"

// Which workers of a work-stealing pool are awake, after the spinning threads of Go's scheduler. Each has a seat:
//
// vacant    -> searching  call(), whose caller starts the thread
// idle      -> searching  call()
// searching -> busy       end_search()
// busy      -> searching  begin_search()
// searching -> idle       sit_down()
// busy      -> blocked    block(), and back by unblock()
// idle      -> vacant     await_call(), after the keep-alive or once the crew is dismissed
// searching -> vacant     cancel_call()
//
// Searching and busy workers are running. Help is needed when nobody searches, fewer than `parallelism` run, and a seat
// is idle or vacant. No wake-up is lost, because of two rules whose steps are all seq_cst:
// - Whoever adds work then asks needs_help(), and calls for it.
// - Whoever may have made needs_help() true, by end_search(), sit_down() or block(), then looks at every queue, and
//   calls for help if one has work.
// While all are busy, nobody writes the tally and nobody looks at every queue.

namespace bobbin::detail {

class Crew : Immovable {
 public:
  using SeatNumber = std::size_t;

  static constexpr std::size_t kLargest = 32'767;

  /// Both at most kLargest.
  Crew(std::size_t parallelism, std::size_t max_spares, Duration keep_alive);

  [[nodiscard]] bool needs_help() const noexcept {
    const std::uint64_t tally = tally_.load();
    return count(tally, kRunning) < parallelism_ && count(tally, kSearching) == 0 &&
           count(tally, kRunning) + count(tally, kBlocked) < capacity_;
  }

  /// Makes a worker search, if help is still needed. Returns a seat if the caller has to start a thread for it.
  [[nodiscard]] std::optional<SeatNumber> call() noexcept;

  /// The thread for `seat` could not be started.
  void cancel_call(SeatNumber seat) noexcept;

  void begin_search() noexcept { tally_.fetch_add(kSearching); }
  void end_search() noexcept { tally_.fetch_sub(kSearching); }

  /// Returns whether every seat is now blocked.
  bool block() noexcept { return count(tally_.fetch_add(kBlocked - kRunning), kBlocked) + 1 == capacity_; }
  void unblock() noexcept { tally_.fetch_add(kRunning - kBlocked); }
  void sit_down(SeatNumber seat) noexcept;

  /// Sleeps until the seat is called, or for `limit`. It stays idle.
  void nap(SeatNumber seat, Duration limit) noexcept;

  /// Sleeps until the seat is called. Returns false if it has been vacated instead, and may already be another's.
  [[nodiscard]] bool await_call(SeatNumber seat) noexcept;

  /// Vacates every seat for good, if no worker is running or blocked and then `is_done`, which runs under the lock.
  /// Returns whether this call did so.
  bool dismiss_if(FunctionRef<bool()> is_done) noexcept;

  /// Whether more run than should, since a blocked worker has come back.
  [[nodiscard]] bool has_surplus() const noexcept { return count(tally_.load(), kRunning) > parallelism_; }

  /// Whether one more spinning searcher would only get in the others' way.
  [[nodiscard]] bool has_enough_searchers() const noexcept {
    return count(tally_.load(), kSearching) > (parallelism_ + 1) / 2;
  }

  /// Running or blocked.
  [[nodiscard]] std::size_t awake() const noexcept;
  [[nodiscard]] std::size_t threads() const noexcept;
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  /// The most threads that there have been at once. Seats from this number on have never been used.
  [[nodiscard]] std::size_t seats_used() const noexcept { return seats_used_.load(); }

 private:
  // The units of the tally's four counts.
  static constexpr std::uint64_t kRunning = 1;
  static constexpr std::uint64_t kSearching = kRunning << 16U;
  static constexpr std::uint64_t kBlocked = kSearching << 16U;
  static constexpr std::uint64_t kIdle = kBlocked << 16U;

  // An idle worker waits on a bare futex, so that a ManualClock neither counts it nor keeps it alive.
  struct Seat : ListNode<Seat> {
    static constexpr std::uint32_t kNoNews = 0;
    static constexpr std::uint32_t kCalled = 1;
    static constexpr std::uint32_t kDismissed = 2;

    std::atomic<std::uint32_t> news{kNoNews};  // written under the lock
  };

  static constexpr std::size_t count(std::uint64_t tally, std::uint64_t unit) noexcept {
    return (tally / unit) % kSearching;
  }

  [[nodiscard]] Seat* call_idle() noexcept BOBBIN_REQUIRES(lock_);

  std::size_t parallelism_;
  std::size_t capacity_;
  Duration keep_alive_;
  std::vector<Seat> seats_;
  std::atomic<std::size_t> seats_used_{0};

  alignas(kCacheLine) std::atomic<std::uint64_t> tally_{0};

  alignas(kCacheLine) Lock lock_;
  IntrusiveList<Seat> idle_ BOBBIN_GUARDED_BY(lock_);  // most recent first, so that a surplus times out
  IntrusiveList<Seat> vacated_ BOBBIN_GUARDED_BY(lock_);
  bool dismissed_ BOBBIN_GUARDED_BY(lock_) = false;
};

}  // namespace bobbin::detail
