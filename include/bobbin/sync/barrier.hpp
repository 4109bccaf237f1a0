#pragma once

#include <cstddef>
#include <functional>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/mutex.hpp>

namespace bobbin {
namespace detail {
class WaitQueue;
}

/// A meeting point for a number of threads, round after round. Each sees what the others wrote before they arrived.
/// Thread-safe. Any party may destroy it on leaving the last round.
class Barrier : detail::Immovable {
 public:
  /// Throws std::invalid_argument unless `parties` is at least 1.
  ///
  /// Whoever completes a round runs `action`, before any party goes on. By then it is too late to withdraw. If the
  /// action throws, that thread gets the exception and the others an Error that names it; the next round is unaffected.
  explicit Barrier(std::ptrdiff_t parties, std::function<void()> action = {});

  /// Waits until all parties have arrived. If it has to wait in a task that is asked to stop, it withdraws its arrival
  /// and throws Cancelled; the others wait on.
  void arrive_and_wait() { static_cast<void>(arrive_and_wait_until(kNever)); }

  /// arrive_and_wait(), but withdraws its arrival and returns false if the deadline passes first.
  [[nodiscard]] bool arrive_and_wait_until(Deadline deadline);
  [[nodiscard]] bool arrive_and_wait_for(Duration limit) { return arrive_and_wait_until(deadline_after(limit)); }

  /// Leaves for good: this round and all later ones have one party fewer. It waits for no other party, but
  /// runs the action if that completes the round. Once no party is left, this and every wait throw Error.
  void arrive_and_drop();

 private:
  class Round;

  bool try_end_round(detail::WaitQueue& queue, std::ptrdiff_t arriving, Round& round) noexcept;
  void run_action(Round& round);

  std::function<void()> action_;
  Mutex action_mutex_;  // with more threads than parties, a round can fill while the last one's action runs

  // Guarded by the lock of this address's wait queue.
  std::ptrdiff_t parties_;
  std::ptrdiff_t waiting_ = 0;
};

}  // namespace bobbin
