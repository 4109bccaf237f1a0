#include "vthread/scheduler/call_slots.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uintptr_t kHasSlot = 1;

}  // namespace

bool CallSlots::acquire(OnStop on_stop) noexcept {
  QueueTicket ticket;
  bool has_slot = false;
  const auto must_wait = [&](WaitQueue& waiters) {
    has_slot = waiters.empty() && in_use() < limit_.value();
    ++(has_slot ? in_use_ : waiting_);
    return !has_slot;
  };
  const Wait wait{.reason = WaitReason::kSpare, .object = this, .on_stop = on_stop};
  while (wait_in_queue(wait, ticket, must_wait, [&](WaitQueue&) { --waiting_; }) == WaitResult::kSignalled) {
    if (has_slot || ticket.token == kHasSlot) return true;
    --waiting_;  // a stray wake-up, meant for an earlier object at this address
  }
  return false;
}

void CallSlots::release() noexcept {
  WaitQueue waiters(this);
  --in_use_;
  ++ended_;
  admit_waiters(waiters);
}

void CallSlots::admit_waiters(WaitQueue& waiters) noexcept {
  for (; !waiters.empty() && in_use() < limit_.value(); ++in_use_, --waiting_) waiters.wake_front(kHasSlot);
  if (waiters.empty()) limit_.relax(in_use());
}

Deadline CallSlots::grow_if_stalled(Deadline time) noexcept {
  if (waiting() == 0) return kNever;
  WaitQueue waiters(this);
  const Deadline next = limit_.raise_if_stalled(ended_, time);
  admit_waiters(waiters);
  return next;
}

}  // namespace bobbin::detail
