#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <bobbin/base/limits.hpp>
#include <bobbin/pool/rejection_policy.hpp>

#include "park/event_count.hpp"
#include "pool/job_line.hpp"
#include "pool/service_core.hpp"

namespace bobbin::detail {

/// An executor that can be full: its queue, and what its policy does with the jobs that it cannot take.
class BoundedCore : public ServiceCore {
 public:
  void accept(Job& job) final;

 protected:
  /// Why a job was not admitted, and how things stood.
  struct Refusal {
    enum class Cause : std::uint8_t { kShutDown, kFull, kNoThread };

    Cause cause;
    std::size_t active;
    std::size_t threads;
    std::size_t queued;
    EventCount::Epoch room_seen;
    std::string thread_failure{};

    /// Completes "because ...".
    [[nodiscard]] std::string_view why() const noexcept {
      if (cause == Cause::kNoThread) return "it has no thread for it";
      return cause == Cause::kShutDown ? "it is shut down" : "it is full";
    }
  };

  /// Throws std::invalid_argument, naming `options_type`, for an empty handler.
  BoundedCore(std::string name, const char* kind, std::optional<WorkerThreads::Factory> factory, std::size_t capacity,
              RejectionPolicy policy, const char* options_type);

  /// Gives `job` to a thread or to the queue, or else leaves it as it was.
  [[nodiscard]] virtual std::optional<Refusal> admit(Job& job) = 0;

  [[nodiscard]] Refusal refuse(Refusal::Cause cause) noexcept BOBBIN_REQUIRES(lock_);

  /// Whether a job may queue, if `about_to_leave` of those in the queue have a thread on its way to them.
  [[nodiscard]] bool has_room(std::size_t about_to_leave) const noexcept BOBBIN_REQUIRES(lock_) {
    return line_.size() < capacity_ || line_.size() - capacity_ < about_to_leave;
  }

  /// Leaves a job that is cancelled already with the caller.
  void enqueue(Job& job) BOBBIN_REQUIRES(lock_);

  /// For a caller that has just queued a job, and would do the same with every other until close_intake(), or until
  /// pop_job() finds nothing.
  void open_intake() noexcept BOBBIN_REQUIRES(lock_) {
    if (capacity_ == kUnbounded) line_.open_intake();
  }
  void close_intake() noexcept final BOBBIN_REQUIRES(lock_) { line_.close_intake(); }

  /// For whoever frees a place in the queue, or a thread.
  void announce_room() noexcept BOBBIN_REQUIRES(lock_) {
    if (has_blocked_) has_blocked_ = room_.notify_one();
  }
  void wake_blocked() noexcept BOBBIN_REQUIRES(lock_) {
    if (std::exchange(has_blocked_, false)) room_.notify_all();
  }

  [[nodiscard]] std::size_t queued() const noexcept final BOBBIN_REQUIRES(lock_) { return line_.size(); }
  void for_each_queued(FunctionRef<void(const JobNode&)> visit) const final BOBBIN_REQUIRES(lock_) {
    line_.for_each(visit);
  }
  [[nodiscard]] JobNode* pop_job() noexcept final BOBBIN_REQUIRES(lock_) { return line_.pop(); }
  void fill_in(ExecutorProfile& profile) const noexcept override BOBBIN_REQUIRES(lock_);

 private:
  [[nodiscard]] std::uint64_t taken_in() const noexcept final BOBBIN_REQUIRES(lock_) { return line_.taken_in(); }
  bool withdraw(JobNode& job) noexcept final;
  void apply_policy(Job& job, Refusal refusal);
  [[nodiscard]] std::optional<Refusal> admit_again(Job& job);
  [[nodiscard]] bool evict_for(const Job& job, const Refusal& refusal);
  [[nodiscard]] bool await_room(const Refusal& refusal, Deadline deadline);
  void discard(Job& job, const Refusal& refusal, std::string_view why = {}) const;
  [[nodiscard]] std::string explain(const Refusal& refusal, std::string_view why = {}) const;

  JobLine line_;
  bool has_blocked_ BOBBIN_GUARDED_BY(lock_) = false;  // false only if no submitter is parked for room
  EventCount room_;
  const std::size_t capacity_;
  const RejectionPolicy policy_;
};

}  // namespace bobbin::detail
