#include "pool/service/bounded_core.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

#include "base/fork_guard.hpp"
#include "task/pass_to_user.hpp"

namespace bobbin::detail {
namespace {

using RejectionHandler = std::function<void(Job)>;

// A job without a future throws to the submitter.
void run_on_caller(Job job) {
  std::exception_ptr error;
  node_of(job).run([&](JobEnd& end) {
    end.is_read = !node_of(job).has_future();
    if (end.is_read) error = end.error;
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace

BoundedCore::BoundedCore(ExecutorInfo info, std::optional<WorkerThreads::Factory> factory, RejectionPolicy policy,
                         const char* options_type)
    : ServiceCore(std::move(info), std::move(factory)), policy_(std::move(policy)) {
  static_assert(std::variant_size_v<RejectionPolicy> == static_cast<std::size_t>(PolicyKind::kHandler) + 1);
  info_.policy = static_cast<PolicyKind>(policy_.index());
  if (const auto* handler = std::get_if<RejectionHandler>(&policy_); handler != nullptr && !*handler) {
    throw std::invalid_argument(fmt::format("{}::on_rejection is an empty function", options_type));
  }
}

void BoundedCore::accept(Job& job) {
  throw_if_forked_child();
  timings_.note_arrival(node_of(job));
  if (!is_shutdown() && queue_.try_buffer(node_of(job), *this)) {
    release_node(job);
  } else if (std::optional<Refusal> refusal = admit(job)) [[unlikely]] {
    apply_policy(job, std::move(*refusal));
  }
  if (job) job = {};  // it was cancelled already
}

void BoundedCore::apply_policy(Job& job, Refusal refusal) {
  const auto kept = shared_from_this();  // the policy runs the user's code, which may destroy the service
  const auto* block = std::get_if<BlockPolicy>(&policy_);
  const bool evicts = std::holds_alternative<DiscardOldestPolicy>(policy_);
  const Deadline deadline = block != nullptr ? deadline_after(block->timeout) : kNever;
  while (refusal.cause == Refusal::Cause::kFull &&
         (block != nullptr ? await_room(refusal, deadline) : evicts && evict_for(job, refusal))) {
    std::optional<Refusal> again = admit_again(job);
    if (!again) return;
    refusal = std::move(*again);
  }
  {
    const LockGuard guard(lock_);
    ++counts_.rejected;
  }
  if (block != nullptr || std::holds_alternative<AbortPolicy>(policy_)) throw_rejected(name(), refusal);
  report_rejection(name(), refusal.why());
  if (const auto* handler = std::get_if<RejectionHandler>(&policy_)) {
    pass_to_user(*handler, job);
  } else if (std::holds_alternative<CallerRunsPolicy>(policy_) && refusal.cause != Refusal::Cause::kShutDown) {
    run_on_caller(std::move(job));
  }
  if (job) discard(job, refusal);  // NOLINT(bugprone-use-after-move): a Job that is moved from is empty
}

// Only one submitter is woken for each free place. If that one throws, it wakes the next, which would otherwise sleep
// although there is room.
std::optional<Refusal> BoundedCore::admit_again(Job& job) try {
  timings_.note_arrival(node_of(job));
  return admit(job);
} catch (...) {
  const LockGuard guard(lock_);
  announce_room();
  throw;
}

bool BoundedCore::await_room(const Refusal& refusal, Deadline deadline) {
  yield_if_slice_is_over();
  return now() < deadline &&
         in_time(room_.wait(refusal.room_epoch, {.reason = WaitReason::kRoom, .deadline = deadline}));
}

// Returns whether `job` should try again.
bool BoundedCore::evict_for(const Job& job, const Refusal& refusal) {
  Job evicted;
  {
    const LockGuard guard(lock_);
    if (is_shutdown() || has_room(0)) return true;
    JobNode* oldest = queue_.next_to_evict();
    if (oldest == nullptr || oldest->priority > node_of(job).priority) return false;
    queue_.remove(*oldest);
    ++counts_.rejected;
    evicted = job_owning(oldest);
  }
  constexpr std::string_view kWhy = "a newer one needed its place";
  report_rejection(name(), kWhy);
  discard(evicted, refusal, kWhy);
  return true;
}

void BoundedCore::discard(Job& job, const Refusal& refusal, std::string_view why) const {
  job.reject(node_of(job).has_future() ? make_rejection([&] { return refusal.explain(name(), why); }) : nullptr);
}

Refusal BoundedCore::refuse(Refusal::Cause cause, std::size_t active, std::size_t threads) noexcept {
  has_blocked_submitter_ = std::holds_alternative<BlockPolicy>(policy_);
  return {cause, active, threads, queue_.size(), info_.queue_capacity, room_.epoch()};
}

void BoundedCore::enqueue(Job& job) {
  queue_.push(node_of(job));  // first, since it may throw
  ++counts_.submitted;
  if (node_of(job).enter(*this)) {
    release_node(job);
    return;
  }
  queue_.remove(node_of(job));
  ++counts_.cancelled;
  announce_room();  // the caller may have been woken for this place
}

}  // namespace bobbin::detail
