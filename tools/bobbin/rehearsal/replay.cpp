#include "rehearsal/replay.hpp"

#include <sys/prctl.h>

#include <memory>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/pool/thread_pool.hpp>

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

thread_local bool is_caller = false;

// Each outcome is written by the one thread that holds its request's Ticket, and read once all threads have ended.
class Replay {
 public:
  Replay(const Profile& profile, const Demand& demand, const Plan& plan, Progress& progress)
      : requests_(profile.requests),
        plan_(plan),
        progress_(progress),
        cutoff_(demand.end + plan.drain),
        recording_{std::vector<Outcome>(requests_.size()), Gauges(demand.end)},
        executor_(plan.executor.build(plan.speed)) {
    if (plan.executor.holds_up_callers())
      callers_.emplace(ThreadPoolOptions{.name = "callers", .core_size = plan.executor.callers});
  }

  ~Replay() { stop(); }

  Recording run() && {
    origin_ = now();
    std::size_t next = 0;
    while (progress_.settled < requests_.size() && (next < requests_.size() || time() < cutoff_)) {
      const Nanoseconds pause = std::clamp<Nanoseconds>(real(recording_.gauges.width() / 4), 1ms, 20ms);
      const Deadline due = next < requests_.size() ? origin_ + real(requests_[next].arrival) : kNever;
      this_thread::sleep_until(std::min(due, now() + pause));
      next = offer_those_due(next);
      sample_gauges();
    }
    stop();
    recording_.gauges.note(time(), {});
    return std::move(recording_);
  }

 private:
  /// One request, as a task. Every policy that refuses a task destroys it unrun, which is how a rejection is seen.
  class Ticket {
   public:
    Ticket(Replay& replay, std::size_t index) : replay_(&replay), index_(index) {}
    Ticket(Ticket&& other) noexcept : replay_(std::exchange(other.replay_, nullptr)), index_(other.index_) {}
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket() {
      if (replay_ != nullptr) replay_->reject(index_);
    }

    void operator()() { std::exchange(replay_, nullptr)->serve(index_); }

   private:
    Replay* replay_;
    std::size_t index_;
  };

  [[nodiscard]] Nanoseconds real(Nanoseconds length) const {
    return std::chrono::ceil<Nanoseconds>(length / plan_.speed);
  }
  [[nodiscard]] Nanoseconds time() const { return std::chrono::ceil<Nanoseconds>((now() - origin_) * plan_.speed); }

  /// Returns the first request not yet offered. It offers at most 256, so that the gauges are sampled during a flood.
  std::size_t offer_those_due(std::size_t next) {
    for (const std::size_t end = std::min(next + 256, requests_.size()); next < end; ++next) {
      const Nanoseconds lateness = time() - requests_[next].arrival;
      if (lateness < 0ns) break;
      recording_.lateness.add(lateness);
      if (!callers_) {
        submit(Ticket(*this, next));
        continue;
      }
      // The policy may hold up whoever submits, so that must not be the thread that keeps the clock.
      callers_->execute([this, ticket = Ticket(*this, next)]() mutable {
        is_caller = true;
        submit(std::move(ticket));
      });
    }
    return next;
  }

  void submit(Ticket ticket) {
    try {
      executor_->execute(std::move(ticket));
    } catch (const Rejected&) {
      // The ticket has counted it.
    }
  }

  void serve(std::size_t index) {
    const Nanoseconds start = time();
    const Call call = plan_.downstream.call(start, requests_[index].service);
    this_thread::sleep_until(origin_ + real(call.end));
    recording_.outcomes[index] = {start, time(), call.fails ? RequestStatus::kFailed : RequestStatus::kCompleted,
                                  is_caller};
    ++progress_.settled;
  }

  void reject(std::size_t index) noexcept {
    if (is_stopping_) return;
    recording_.outcomes[index].status = RequestStatus::kRejected;
    ++progress_.rejected;
    ++progress_.settled;
  }

  // Leaves out the tasks that idle threads are about to take, since their number depends on this machine's CPUs.
  static std::size_t waiting_in(const ExecutorStats& stats) noexcept {
    const std::size_t idle = stats.threads - std::min(stats.active, stats.threads);
    return stats.queued - std::min(stats.queued, idle);
  }

  void sample_gauges() {
    const ExecutorStats stats = executor_->stats();
    const std::size_t queued = waiting_in(stats) + (callers_ ? waiting_in(callers_->stats()) : 0);
    recording_.gauges.note(time(), {queued, stats.threads, stats.active});
    progress_.queued = queued;
  }

  void stop() {
    is_stopping_ = true;
    if (callers_) callers_->shutdown_now();
    executor_->shutdown_now();
    if (callers_) callers_->close();
    executor_->close();
  }

  const std::vector<Request>& requests_;
  const Plan& plan_;
  Progress& progress_;
  Nanoseconds cutoff_;
  Deadline origin_;
  std::atomic<bool> is_stopping_ = false;
  Recording recording_;
  std::unique_ptr<ExecutorService> executor_;
  std::optional<ThreadPool> callers_;
};

}  // namespace

Recording replay(const Profile& profile, const Demand& demand, const Plan& plan, Progress& progress) {
  // The kernel may otherwise add 50 us to each sleep, which the speed multiplies. New threads inherit the setting.
  prctl(PR_SET_TIMERSLACK, 1UL);
  return Replay(profile, demand, plan, progress).run();
}

}  // namespace bobbin::tool
