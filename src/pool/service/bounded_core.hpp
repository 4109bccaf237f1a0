#pragma once

#include <cstddef>
#include <optional>

#include <bobbin/pool/rejection_policy.hpp>

#include "park/event_count.hpp"
#include "pool/service/rejection.hpp"
#include "pool/service/service_core.hpp"

namespace bobbin::detail {

/// An executor that can be full. It applies the RejectionPolicy to the jobs that admit() refuses.
class BoundedCore : public ServiceCore {
 public:
  void accept(Job& job) override;

 protected:
  /// Throws std::invalid_argument, naming `options_type`, for an empty handler.
  BoundedCore(ExecutorInfo info, std::optional<WorkerThreads::Factory> factory, RejectionPolicy policy,
              const char* options_type);

  /// Gives `job` to a thread or to the queue, or else leaves it as it was.
  [[nodiscard]] virtual std::optional<Refusal> admit(Job& job) = 0;

  /// What admit() returns. From here on, announce_room() reaches a submitter that is about to wait.
  [[nodiscard]] Refusal refuse(Refusal::Cause cause, std::size_t active, std::size_t threads) noexcept
      BOBBIN_REQUIRES(lock_);

  void apply_policy(Job& job, Refusal refusal);

  /// Whether a job may queue, if `about_to_leave` of those in the queue have a thread on its way to them.
  [[nodiscard]] bool has_room(std::size_t about_to_leave) const noexcept BOBBIN_REQUIRES(lock_) {
    return queue_.size() < info_.queue_capacity || queue_.size() - info_.queue_capacity < about_to_leave;
  }

  /// Leaves a job that is cancelled already with the caller, who destroys it outside the lock.
  void enqueue(Job& job) BOBBIN_REQUIRES(lock_);

  /// For whoever frees a thread or a place in the queue: wakes one submitter that waits under BlockPolicy.
  void announce_room() noexcept BOBBIN_REQUIRES(lock_) {
    if (has_blocked_submitter_) has_blocked_submitter_ = room_.notify_one();
  }
  void wake_submitters() noexcept BOBBIN_REQUIRES(lock_) {
    if (std::exchange(has_blocked_submitter_, false)) room_.notify_all();
  }

 private:
  [[nodiscard]] std::optional<Refusal> admit_again(Job& job);
  [[nodiscard]] bool evict_for(const Job& job, const Refusal& refusal);
  [[nodiscard]] bool await_room(const Refusal& refusal, Deadline deadline);
  void discard(Job& job, const Refusal& refusal, std::string_view why = {}) const;

  bool has_blocked_submitter_ BOBBIN_GUARDED_BY(lock_) = false;  // if false, none is parked; if true, one may be
  EventCount room_;
  const RejectionPolicy policy_;
};

}  // namespace bobbin::detail
