#include "vthread/scheduler/call_places.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uintptr_t kHasPlace = 1;

}  // namespace

bool CallPlaces::acquire(OnStop on_stop) noexcept {
  QueueTicket ticket;
  bool has_place = false;
  const auto must_wait = [&](WaitQueue& waiters) {
    has_place = waiters.empty() && in_use() < limit_.value();
    ++(has_place ? in_use_ : waiting_);
    return !has_place;
  };
  const Wait wait{.reason = WaitReason::kSpare, .object = this, .on_stop = on_stop};
  while (wait_in_queue(wait, ticket, must_wait, [&](WaitQueue&) { --waiting_; }) == WaitResult::kSignalled) {
    if (has_place || ticket.token == kHasPlace) return true;
    --waiting_;  // woken on behalf of an earlier object at this address
  }
  return false;
}

void CallPlaces::release() noexcept {
  WaitQueue waiters(this);
  --in_use_;
  ++ended_;
  admit_waiters(waiters);
}

void CallPlaces::admit_waiters(WaitQueue& waiters) noexcept {
  for (; !waiters.empty() && in_use() < limit_.value(); ++in_use_, --waiting_) waiters.wake_front(kHasPlace);
  if (waiters.empty()) limit_.relax(in_use());
}

Deadline CallPlaces::grow_if_stalled(Deadline time) noexcept {
  if (waiting() == 0) return kNever;
  WaitQueue waiters(this);
  const Deadline next = limit_.raise_if_stalled(ended_, time);
  admit_waiters(waiters);
  return next;
}

}  // namespace bobbin::detail
