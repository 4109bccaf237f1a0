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
//   accept:  under its lock,  if (job.node().enter(*this)) queue.push_back(*job.release());
//   worker:  under its lock,  Job job(queue.pop_front());
//            outside it,      job.run([&](JobEnd& end) { count end.outcome; if (!end.has_stage) be free; });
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
  bool has_stage = false;      // this thread has user code left to run: a stage, a destructor or the uncaught handler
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
  /// The queue is safe from this call once each job that entered it has been withdrawn, run, dropped or told to
  /// leave().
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
  void leave() noexcept { static_cast<void>(move_to(Phase::kHeld)); }

  /// What the job runs under. A request from any thread stops the body, and the stages that the job goes on to run.
  /// It is valid until the Job is destroyed, so also after run().
  [[nodiscard]] StopState& stop_state() const noexcept { return stop_; }

  // For whichever executor holds the job.
  Deadline queued_at;
  std::uint64_t tag = 0;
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
    const bool first = phase_.load(std::memory_order_relaxed) == Phase::kHeld;  // only its owner knows of it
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
  enum class Recall : std::uint8_t { kTooLate, kTaken, kTakenAndUnlinked };

  JobNode(StopState& stop, Cancellable cancellable) noexcept
      : can_be_cancelled_(cancellable == Cancellable::kYes), stop_(stop) {}
  ~JobNode() = default;

  /// take(), for a canceller, who does not own the job unless it is unlinked.
  [[nodiscard]] Recall recall() noexcept;

  /// Undoes take(), between the runs of a periodic job.
  void put_back() noexcept { phase_.store(Phase::kHeld); }

 private:
  // kHeld          <-> kQueued     its owner: enter(), leave()
  // kHeld, kQueued  -> kTaken      its owner, to run or drop it
  // kHeld           -> kTaken      a canceller
  // kQueued         -> kRecalling  a canceller, who calls withdraw() and then stores kTaken. The owner outwaits this.
  // kTaken          -> kHeld       its owner: put_back()
  enum class Phase : std::uint8_t { kHeld, kQueued, kRecalling, kTaken };

  [[nodiscard]] bool enter_cancellable(JobQueue& queue) noexcept;
  [[nodiscard]] bool move_to(Phase next) noexcept;

  std::atomic<Phase> phase_{Phase::kHeld};
  const bool can_be_cancelled_;
  JobQueue* queue_ = nullptr;
  StopState& stop_;
};

}  // namespace bobbin::detail
