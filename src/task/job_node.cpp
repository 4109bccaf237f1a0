#include <bobbin/task/detail/job_node.hpp>

#include "base/system_call.hpp"

// Every access to the phase is sequentially consistent. It carries `queue_` to a canceller, and one run's writes to
// whoever takes the job next.

namespace bobbin::detail {

bool JobNode::enter_cancellable(JobQueue& queue) noexcept {
  // Only the owner leaves kOwned for kQueued, so no canceller reads `queue_` while it is written.
  Phase seen = phase_.load();
  if (seen != Phase::kOwned) return seen == Phase::kQueued && queue_ == &queue;
  queue_ = &queue;
  return phase_.compare_exchange_strong(seen, Phase::kQueued);
}

bool JobNode::move_to(Phase next) noexcept {
  for (Phase seen = phase_.load(); seen != Phase::kTaken; seen = phase_.load()) {
    if (seen == Phase::kWithdrawing) {
      system_call(SYS_sched_yield);  // the canceller is in withdraw(), which will find the job unlinked
    } else if (phase_.compare_exchange_strong(seen, next)) {
      return true;
    }
  }
  return false;
}

JobNode::Takeover JobNode::take_to_cancel() noexcept {
  Phase seen = phase_.load();
  do {
    if (seen != Phase::kOwned && seen != Phase::kQueued) return Takeover::kTooLate;
  } while (!phase_.compare_exchange_weak(seen, seen == Phase::kOwned ? Phase::kTaken : Phase::kWithdrawing));
  if (seen == Phase::kOwned) return Takeover::kTaken;
  const bool unlinked = queue_->withdraw(*this);
  phase_.store(Phase::kTaken);
  return unlinked ? Takeover::kTakenAndUnlinked : Takeover::kTaken;
}

}  // namespace bobbin::detail
