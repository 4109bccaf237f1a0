// To have arrived is to stand in the wait queue, so a round ends, or a party withdraws, in one step under its lock.

#include <bobbin/base/errors.hpp>
#include <bobbin/sync/barrier.hpp>

#include "park/wait_queue.hpp"
#include "sync/checked_count.hpp"

namespace bobbin {
namespace {

constexpr std::uintptr_t kRoundEnded = 1;

[[noreturn]] void throw_no_parties() { throw Error("a thread arrived at a Barrier that all its parties have left"); }

}  // namespace

Barrier::Barrier(std::ptrdiff_t parties) : parties_(parties) {
  detail::checked_count(parties, "a Barrier's parties", 1);
}

bool Barrier::try_end_round(detail::WaitQueue& queue, std::ptrdiff_t arriving) noexcept {
  // Besides the end of a round, a wake-up meant for an earlier object empties the queue. Those threads arrive again.
  if (queue.empty()) waiting_ = 0;
  if (waiting_ + arriving < parties_) return false;
  while (!queue.empty()) queue.wake_front(kRoundEnded);
  return true;
}

bool Barrier::arrive_and_wait_until(Deadline deadline) {
  detail::yield_if_slice_is_over();
  const detail::Wait wait{.reason = detail::WaitReason::kBarrier, .object = this, .deadline = deadline};
  bool came_last = false;
  bool has_parties = true;
  const auto must_wait = [&](detail::WaitQueue& queue) {
    has_parties = parties_ > 0;
    came_last = try_end_round(queue, 1);
    if (!came_last) ++waiting_;
    return !came_last;
  };
  const auto on_withdraw = [this](detail::WaitQueue&) { --waiting_; };
  for (;;) {
    detail::QueueTicket ticket;
    if (!in_time(wait_in_queue(wait, ticket, must_wait, on_withdraw))) return false;
    if (!has_parties) throw_no_parties();
    if (came_last || ticket.token == kRoundEnded) return true;
  }
}

void Barrier::arrive_and_drop() {
  if (detail::WaitQueue queue(this); parties_ > 0) {
    --parties_;
    try_end_round(queue, 0);
    return;
  }
  throw_no_parties();
}

}  // namespace bobbin
