#include "pool/bounded_core.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/base/limits.hpp>

#include "base/fork_guard.hpp"
#include "task/handover.hpp"

namespace bobbin::detail {
namespace {

using RejectionHandler = std::function<void(Job)>;

void run_on_caller(Job job) {
  std::exception_ptr error;
  job.run([&](JobEnd& end) {
    end.is_read = !job.node().has_future();
    if (end.is_read) error = end.error;
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace

BoundedCore::BoundedCore(std::string name, const char* kind, std::optional<WorkerThreads::Factory> factory,
                         std::size_t capacity, RejectionPolicy policy, const char* options_type)
    : ServiceCore(std::move(name), kind, std::move(factory)), capacity_(capacity), policy_(std::move(policy)) {
  if (const auto* handler = std::get_if<RejectionHandler>(&policy_); handler != nullptr && !*handler) {
    throw std::invalid_argument(fmt::format("{}::on_rejection is an empty function", options_type));
  }
}

void BoundedCore::fill_in(ExecutorProfile& profile) const noexcept {
  static_assert(std::variant_size_v<RejectionPolicy> == static_cast<std::size_t>(PolicyKind::kHandler) + 1);
  profile.queue_capacity = capacity_;
  profile.policy = static_cast<PolicyKind>(policy_.index());
}

void BoundedCore::accept(Job& job) {
  throw_if_forked_child();
  timings_.note_arrival(job.node());
  if (!is_shutdown() && line_.try_take_in(job.node(), *this)) {
    static_cast<void>(job.release());
  } else if (std::optional<Refusal> refusal = admit(job)) [[unlikely]] {
    apply_policy(job, std::move(*refusal));
  }
  if (job) job = {};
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
  report_rejection(refusal.why());
  if (block != nullptr || std::holds_alternative<AbortPolicy>(policy_)) throw Rejected(explain(refusal));
  if (const auto* handler = std::get_if<RejectionHandler>(&policy_)) {
    Handover::call(*handler, job);
  } else if (std::holds_alternative<CallerRunsPolicy>(policy_) && refusal.cause != Refusal::Cause::kShutDown) {
    run_on_caller(std::move(job));
  }
  if (job) discard(job, refusal);  // NOLINT(bugprone-use-after-move): a Job that is moved from is empty
}

// Only one blocked submitter is woken for each place, so one that fails to take it wakes the next.
std::optional<BoundedCore::Refusal> BoundedCore::admit_again(Job& job) try {
  timings_.note_arrival(job.node());
  return admit(job);
} catch (...) {
  const LockGuard guard(lock_);
  announce_room();
  throw;
}

bool BoundedCore::await_room(const Refusal& refusal, Deadline deadline) {
  yield_if_slice_is_over();
  return now() < deadline &&
         in_time(room_.wait(refusal.room_seen, {.reason = WaitReason::kRoom, .deadline = deadline}));
}

// Returns whether `job` should try again.
bool BoundedCore::evict_for(const Job& job, const Refusal& refusal) {
  Job evicted;
  {
    const LockGuard guard(lock_);
    if (is_shutdown() || has_room(0)) return true;
    JobNode* oldest = line_.least_wanted();
    if (oldest == nullptr || oldest->priority > job.node().priority) return false;
    line_.remove(*oldest);
    ++counts_.rejected;
    evicted = Job(oldest);
  }
  constexpr std::string_view kWhy = "a newer one needed its place";
  report_rejection(kWhy);
  discard(evicted, refusal, kWhy);
  return true;
}

void BoundedCore::discard(Job& job, const Refusal& refusal, std::string_view why) const {
  job.reject(job.node().has_future() ? make_rejection([&] { return explain(refusal, why); }) : nullptr);
}

std::string BoundedCore::explain(const Refusal& refusal, std::string_view why) const {
  if (why.empty()) why = refusal.why();
  const std::string capacity = capacity_ == kUnbounded ? "" : fmt::format(" of {}", capacity_);
  const std::string failure = refusal.thread_failure.empty() ? "" : "; starting one failed: " + refusal.thread_failure;
  return rejection_text(fmt::format("{} ({}{} queued, {} of {} threads busy{})", why, refusal.queued, capacity,
                                    refusal.active, refusal.threads, failure));
}

BoundedCore::Refusal BoundedCore::refuse(Refusal::Cause cause) noexcept {
  has_blocked_ = std::holds_alternative<BlockPolicy>(policy_);
  return {cause, active_, counts_.threads, line_.size(), room_.epoch()};
}

void BoundedCore::enqueue(Job& job) {
  line_.push(job.node());
  ++counts_.submitted;
  if (job.node().enter(*this)) {
    static_cast<void>(job.release());
    return;
  }
  line_.remove(job.node());
  ++counts_.cancelled;
  announce_room();
}

// A queued job has a thread to wait for, which will see to termination.
bool BoundedCore::withdraw(JobNode& job) noexcept {
  const LockGuard guard(lock_);
  if (!line_.remove(job)) return false;
  ++counts_.cancelled;
  announce_room();
  return true;
}

}  // namespace bobbin::detail
