#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"
#include "vthread/thread_control.hpp"

namespace bobbin::detail {

using ThreadList = IntrusiveList<ThreadControl>;

/// The threads of one carrier: its residents, and a queue of fresh ones, which others may add to and steal from.
/// Thread-safe. The counts are written under the lock and may be read without it.
class alignas(kCacheLine) Roster {
 public:
  static constexpr Ticket kAnyTicket = UINT64_MAX;

  /// A carrier that is to end first drains: it takes no more threads, and is closed when it has none.
  enum class State : std::uint8_t { kClosed, kOpen, kDraining };

  enum class Origin : std::uint8_t { kNew, kHandedOn };
  enum class Added : std::uint8_t { kRefused, kFirst, kBehindOthers };

  /// Queues a fresh thread, unless the roster is not open.
  [[nodiscard]] Added add(ThreadControl& thread, Origin origin) noexcept;

  /// The same for a new thread. If it is the only fresh one, `announce` runs under the lock.
  [[nodiscard]] bool try_add(ThreadControl& thread, FunctionRef<void()> announce) noexcept;

  /// For the carrier: queues fresh threads that it has in hand, in any state.
  void adopt(ThreadList threads) noexcept;

  /// Makes a resident fresh again, in any state. If it is the only fresh one, `announce` runs under the lock.
  void requeue(ThreadControl& migrant, FunctionRef<void()> announce) noexcept;

  /// Makes a resident of the oldest fresh thread, if there is one with a ticket below `limit`.
  [[nodiscard]] ThreadControl* admit_oldest(Ticket limit) noexcept;

  /// Makes a resident of `thread`, if it is fresh and here.
  [[nodiscard]] bool try_admit(ThreadControl& thread) noexcept;

  /// Takes out the oldest fresh thread, unless that has been moved before.
  [[nodiscard]] ThreadControl* take_to_hand_on() noexcept;

  /// Takes out the older half of the fresh threads, up to a limit, if the oldest was already here when a thief looked
  /// `patience` ago, so starting a thread needs no clock. One that has yielded is busy, and is taken at once.
  [[nodiscard]] ThreadList steal(Deadline time, Duration patience) noexcept;

  void remove_resident(ThreadControl& thread) noexcept;

  /// Lines a resident up for sweep_next(), unless it is in that line.
  void mark_unswept(ThreadControl& thread) noexcept;

  /// Runs `try_sweep` under the lock on the first in line, who goes to the back if it fails. False if there is none.
  bool sweep_next(FunctionRef<bool(ThreadControl&)> try_sweep) noexcept;

  /// Runs `action` under the lock, which keeps every resident from being freed.
  void with_lock(FunctionRef<void()> action);

  /// Visits the residents under the lock.
  void with_residents(FunctionRef<void(const ThreadList&)> visit);

  /// Visits the fresh threads under the lock.
  void with_fresh(FunctionRef<void(const ThreadList&)> visit);

  /// Visits those who are residents now and still are when their turn comes, and perhaps some newer ones. `visit` runs
  /// under the lock and returns whether to keep it; `pause` runs without. One tour at a time.
  void tour_residents(FunctionRef<bool(ThreadControl&)> visit, FunctionRef<void()> pause);

  /// Moves from state `from` to `to`, and returns whether it did. Only an empty roster can be closed.
  bool try_move(State from, State to) noexcept;

  [[nodiscard]] State state() const noexcept { return state_.load(); }
  [[nodiscard]] bool has_fresh() const noexcept { return fresh_count_.load() != 0; }
  [[nodiscard]] std::size_t residents() const noexcept { return resident_count_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t fresh() const noexcept { return fresh_count_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t unswept() const noexcept { return unswept_count_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t load() const noexcept { return residents() + fresh(); }
  [[nodiscard]] Ticket next_ticket() const noexcept { return next_ticket_.load(std::memory_order_relaxed); }

  // A thread is counted as started by its first roster and as ended by its last. Whoever reads every `ended` and then
  // every `started` finds no end without its start: these acquire what the rosters released.
  [[nodiscard]] std::uint64_t started() const noexcept { return started_.load(std::memory_order_acquire); }
  [[nodiscard]] std::uint64_t ended() const noexcept { return ended_.load(std::memory_order_acquire); }

 private:
  Added enqueue_if_open(ThreadControl& thread, Origin origin) noexcept BOBBIN_REQUIRES(lock_);
  Added enqueue(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_);
  void dequeue(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_);
  void admit(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_);
  void dismiss(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_);
  void mark_swept(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_);

  Lock lock_;
  std::atomic<State> state_{State::kClosed};
  std::atomic<std::size_t> fresh_count_{0};
  std::atomic<std::size_t> resident_count_{0};
  std::atomic<Ticket> next_ticket_{0};
  ThreadList fresh_ BOBBIN_GUARDED_BY(lock_);
  ThreadList residents_ BOBBIN_GUARDED_BY(lock_);
  std::atomic<std::uint64_t> started_{0};
  std::atomic<std::uint64_t> ended_{0};
  IntrusiveList<Unswept> unswept_ BOBBIN_GUARDED_BY(lock_);
  std::atomic<std::size_t> unswept_count_{0};
  ThreadControl* next_in_tour_ BOBBIN_GUARDED_BY(lock_) = nullptr;
  Ticket seen_below_ BOBBIN_GUARDED_BY(lock_) = 0;  // a thief saw the threads with lower tickets at `seen_at_`
  Deadline seen_at_ BOBBIN_GUARDED_BY(lock_);
};

}  // namespace bobbin::detail
