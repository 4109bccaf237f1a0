#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/stop_state.hpp>

// How an executor handles a job:
//
//   accept:  under its lock,  if (node_of(job).enter(*this)) queue.push_back(*release_node(job));
//   worker:  under its lock,  Job job = job_owning(queue.pop_front());
//            outside it,      node_of(job).run([&](JobEnd& end) { count it; if (!end.has_work_left) become free; });
//   cancel:  withdraw(node) unlinks the node if the queue still contains it.
//
// Running, dropping and destroying a Job all run user code, so they happen under no internal lock.

namespace bobbin::detail {

class JobNode;

enum class JobOutcome : std::uint8_t { kCompleted, kFailed, kCancelled };

/// How one run of a job ended.
struct JobEnd {
  JobOutcome outcome = JobOutcome::kCancelled;
  std::exception_ptr error{};  // for kFailed
  bool has_work_left = false;  // for this thread: a stage, a destructor, the uncaught handler, or to queue it again
  bool is_read = false;        // set it to keep `error` from the uncaught handler
};

using BeforeSettling = FunctionRef<void(JobEnd&)>;

/// Whether a failure that nobody reads goes to the uncaught handler.
enum class IfUnread : std::uint8_t { kReport, kKeepQuiet };

/// A place where jobs wait, and from which cancelling a job's future removes it.
class JobQueue {
 public:
  /// If `job` is still here, unlinks it, counts it as cancelled and returns true: the caller then owns it.
  /// Otherwise whoever took it will find it cancelled. Called under no lock, at most once for a job.
  /// The queue must live until each job that entered it has been withdrawn, run or dropped, or has left by leave().
  [[nodiscard]] virtual bool withdraw(JobNode& job) noexcept = 0;

 protected:
  ~JobQueue() = default;
};

/// What a Job owns. It links into an IntrusiveList<JobNode>, so a queue allocates nothing.
class JobNode : public ListNode<JobNode>, Immovable {
 public:
  /// Notes that the job is about to wait in `queue`. Call it under the lock that withdraw() takes.
  /// Returns false if it has been cancelled already. A queue that cannot unlink a job need not call it: a cancelled job
  /// frees its captures at once anyway, and running it does nothing.
  [[nodiscard]] bool enter(JobQueue& queue) noexcept { return !can_be_cancelled_ || enter_cancellable(queue); }

  /// Undoes enter(), for an unlinked job that is to outlive the queue or enter another. Call it under no lock.
  /// Running and dropping imply it.
  void leave() noexcept { static_cast<void>(move_to(Phase::kOwned)); }

  /// Job::operator(), except that the node lives on until its Job is destroyed. `before_settling` is called exactly
  /// once, for a cancelled job too: after the body's captures are destroyed, and before anyone can see the future
  /// succeed or fail. It must not wait or throw. Returns true if the job is periodic and is to be queued again.
  bool run(BeforeSettling before_settling) noexcept;

  /// Job::reject() or fail(), except that the node lives on likewise. A null `why` cancels the job.
  void drop(const std::exception_ptr& why, IfUnread if_unread) noexcept {
    if (take()) abandon(why, if_unread);
  }

  /// What the job runs under. A request from any thread stops the body, and the stages that the job goes on to run.
  /// It is valid until the Job is destroyed, so also after run().
  [[nodiscard]] StopState& stop_state() const noexcept { return stop_; }

  // For whichever executor holds the job.
  Deadline queued_at;
  std::uint64_t sequence = 0;  // in a DelayQueue, its order among jobs that are due at the same time
  int priority = 0;
  std::uint8_t weight = 0;                       // how many jobs `queued_at` stands for in a histogram
  StopCause drop_cause = StopCause::kRequested;  // what its future says if the job is dropped unrun

  [[nodiscard]] bool has_future() const noexcept { return can_be_cancelled_; }

  /// The object that those who wait for its future wait on, or null. For diagnostics.
  [[nodiscard]] virtual const void* future() const noexcept { return nullptr; }

  // For Job.

  [[nodiscard]] bool is_taken() const noexcept { return phase_.load() == Phase::kTaken; }

  /// Whether the caller is the one to perform() or abandon() it.
  [[nodiscard]] bool take() noexcept {
    if (can_be_cancelled_) return move_to(Phase::kTaken);
    const bool first = phase_.load(std::memory_order_relaxed) == Phase::kOwned;  // only its owner knows of it
    phase_.store(Phase::kTaken, std::memory_order_relaxed);
    return first;
  }

  /// Returns whether it is to be run again.
  virtual bool perform(BeforeSettling before_settling) noexcept = 0;

  /// A null `error` cancels it.
  virtual void abandon(const std::exception_ptr& error, IfUnread if_unread) noexcept = 0;
  virtual void release() noexcept = 0;

 protected:
  enum class Cancellable : bool { kNo, kYes };
  enum class Takeover : std::uint8_t { kTooLate, kTaken, kTakenAndUnlinked };

  JobNode(StopState& stop, Cancellable cancellable) noexcept
      : can_be_cancelled_(cancellable == Cancellable::kYes), stop_(stop) {}
  ~JobNode() = default;

  /// take(), for a canceller. The canceller owns the job only after kTakenAndUnlinked.
  [[nodiscard]] Takeover take_to_cancel() noexcept;

  /// Undoes take(), between the runs of a periodic job.
  void put_back() noexcept { phase_.store(Phase::kOwned); }

 private:
  // kOwned          <-> kQueued       its owner: enter(), leave()
  // kOwned, kQueued  -> kTaken        its owner, to run or drop it
  // kOwned           -> kTaken        a canceller
  // kQueued          -> kWithdrawing  a canceller, who calls withdraw() and stores kTaken while the owner waits
  // kTaken           -> kOwned        its owner: put_back()
  enum class Phase : std::uint8_t { kOwned, kQueued, kWithdrawing, kTaken };

  [[nodiscard]] bool enter_cancellable(JobQueue& queue) noexcept;
  [[nodiscard]] bool move_to(Phase next) noexcept;

  std::atomic<Phase> phase_{Phase::kOwned};
  const bool can_be_cancelled_;
  JobQueue* queue_ = nullptr;
  StopState& stop_;
};

}  // namespace bobbin::detail
