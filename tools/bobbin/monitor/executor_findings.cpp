#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/terminal.hpp"
#include "monitor/executor_history.hpp"
#include "monitor/findings.hpp"
#include "pool/service/executor_info.hpp"
#include "printable.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

using detail::ExecutorKind;
using detail::PolicyKind;
using Figures = detail::ExecutorReading;

class ExecutorChecker {
 public:
  ExecutorChecker(const Measurements& measurements, const Figures& executor, std::vector<Finding>& findings)
      : measurements_(measurements),
        now_(executor),
        history_(measurements.readings, executor.id),
        findings_(findings) {}

  void check_all() {
    if (history_.has_steady_load()) {
      check_too_small();
      check_too_large();
      check_growing_queue();
    }
    check_flood();
    check_unreachable_maximum();
    check_common_pool();
    check_silent_drops();
  }

 private:
  [[nodiscard]] bool is(ExecutorKind kind) const { return now_.kind == name_of(kind); }
  [[nodiscard]] bool has(PolicyKind policy) const { return now_.policy == name_of(policy); }
  [[nodiscard]] double rate() const { return history_.arrivals() / std::max(history_.seconds(), 1e-9); }
  [[nodiscard]] std::string watched() const { return format_seconds(history_.seconds()); }

  [[nodiscard]] std::uint64_t reachable_threads() const {
    const bool never_grows = is(ExecutorKind::kThreadPool) && now_.capacity == kUnbounded && !now_.grows_first;
    return never_grows ? std::max<std::uint64_t>(now_.core_size, 1) : now_.max_size;
  }

  [[nodiscard]] bool are_cpus_busy() const {
    const detail::Reading& first = measurements_.readings.front();
    const detail::Reading& last = measurements_.readings.back();
    return last.cpu_time - first.cpu_time >= 0.8 * (last.time - first.time) * static_cast<double>(last.cpus);
  }

  void report(FindingKind kind, std::string evidence, std::string fix) {
    findings_.push_back({kind, "executor " + detail::in_quotes(now_.name), std::move(evidence), std::move(fix)});
  }

  // Under open-loop load, more arrives than the threads can take. Closed-loop clients, which each wait for their
  // answer, arrive only as fast as they are served, so there the sign is a queue that never empties.
  void check_too_small() {
    const bool holds_back = now_.capacity != kUnbounded && (has(PolicyKind::kBlock) || has(PolicyKind::kCallerRuns));
    const auto limit = static_cast<double>(reachable_threads());
    const double busy = history_.mean(&Figures::active);
    if (holds_back || !(is(ExecutorKind::kThreadPool) || is(ExecutorKind::kPerTask)) || busy < 0.75 * limit) return;

    // The run time comes from Little's law, since the histogram lacks tasks that have not ended.
    const double completed = history_.rise(&Figures::completed);
    const double run = completed > 0 ? busy * history_.seconds() / completed : history_.seconds();
    const double queued = history_.mean(&Figures::queued);
    const double wait = queued / rate();
    const bool is_overloaded = rate() * run >= 1.2 * limit && history_.arrivals() - completed >= 10;
    const bool has_standing_queue = history_.least(&Figures::queued) >= reachable_threads() &&
                                    wait >= std::max(run, 0.1) && history_.arrivals() >= 0.9 * completed;
    if (!is_overloaded && !has_standing_queue) return;
    const std::string needed = format_number(std::ceil(is_overloaded ? rate() * run : busy + queued));
    std::string evidence = fmt::format("{} tasks/s that run for {}{} ", format_number(rate()),
                                       completed > 0 ? "" : "at least ", format_seconds(run));
    evidence += is_overloaded ? fmt::format("need {} threads", needed)
                              : fmt::format("and wait for {} make {} at once", format_seconds(wait), needed);
    evidence += fmt::format(" by Little's law, and it can have {}.", format_number(limit));
    report(FindingKind::kPoolTooSmall, evidence, fix_for_too_few(needed));
  }

  [[nodiscard]] std::string fix_for_too_few(const std::string& needed) const {
    if (are_cpus_busy()) return "The CPUs are busy, so more threads will not help: add CPUs, or do less work.";
    if (history_.rise(&Figures::completed) == 0) return "No task ended, so first see with `bobbin dump` if they hang.";
    return "Allow it " + needed +
           " threads and some headroom (see `bobbin size`), if what the tasks wait for can bear that. Virtual threads "
           "need no sizing.";
  }

  // Only core threads count, since the others exit when idle.
  void check_too_large() {
    const std::uint64_t kept = std::min(now_.core_size, history_.least(&Figures::threads));
    const double runs = history_.rise(&Figures::runs);
    if (!is(ExecutorKind::kThreadPool) || runs == 0 || kept < std::max<std::uint64_t>(32, 2 * cpus())) return;
    const double run = (now_.run_time - history_.first().run_time) / runs;
    const auto peak = static_cast<double>(history_.most(&Figures::active));
    const double needed = std::max(rate() * run, peak);
    if (needed * 10 > static_cast<double>(kept)) return;
    report(FindingKind::kPoolTooLarge,
           fmt::format("{} tasks/s that run for {} need {} threads by Little's law. It keeps {}, and no more than {} "
                       "were seen busy.",
                       format_number(rate()), format_seconds(run), format_number(rate() * run), format_count(kept),
                       format_number(peak)),
           fmt::format("If this is its peak load, a core_size of {} is ample. Or set allow_core_timeout.",
                       format_number(std::ceil((2 * needed) + 1))));
  }

  void check_growing_queue() {
    const double growth = history_.rise(&Figures::queued);
    if (now_.capacity != kUnbounded || now_.sheds || is(ExecutorKind::kScheduled)) return;
    if (growth < std::max(20.0, 0.05 * history_.arrivals()) || history_.quarters_rising(&Figures::queued) < 4) return;
    report(FindingKind::kQueueGrowing,
           fmt::format("Its queue has no limit, and went from {} to {} tasks in {}: {} came in and {} ended.",
                       format_count(history_.first().queued), format_count(now_.queued), watched(),
                       format_number(history_.arrivals()), format_number(history_.rise(&Figures::completed))),
           "Use an executor with a queue_capacity and a rejection policy, so that overload is refused before memory "
           "runs out.");
  }

  void check_flood() {
    const std::uint64_t peak = history_.most(&Figures::active);
    if (!is(ExecutorKind::kThreadPool) || reachable_threads() != kUnbounded) return;
    if (peak < std::max<std::uint64_t>(100, 2 * cpus())) return;
    report(FindingKind::kThreadFlood,
           fmt::format("It has no limit on threads. At {} tasks/s, {} platform threads were busy at once, on {}.",
                       format_number(rate()), format_count(peak), format_count(cpus(), "CPU")),
           "Give it a max_size and a rejection policy, or use virtual threads with a max_concurrency.");
  }

  void check_unreachable_maximum() {
    if (reachable_threads() >= now_.max_size) return;
    report(FindingKind::kMaxSizeUnreachable,
           fmt::format("Its max_size is {}, but it grows only when its queue is full, and that has no limit. It will "
                       "never have more than {}.",
                       now_.max_size == kUnbounded ? "unbounded" : format_count(now_.max_size),
                       format_count(reachable_threads(), "thread")),
           "Set a queue_capacity, or Growth::kBeforeQueueing, or raise core_size.");
  }

  // A wait for a mutex is usually brief, so its event is ignored. It counts only if a reading finds the task asleep.
  void check_common_pool() {
    if (!is(ExecutorKind::kCommon)) return;
    std::size_t waits = 0;
    const detail::EventReading* latest = nullptr;
    for (const detail::EventReading& wait : measurements_.observations.common_pool_waits) {
      if (wait.time >= measurements_.readings.front().time && !wait.reason.ends_with("mutex")) ++waits;
      latest = &wait;
    }
    const double share = history_.share_with(&Figures::blocked);
    if (waits < 3 && share < 0.5) return;
    std::string evidence =
        fmt::format("Tasks were asleep on it for {} of the time, as many as {} at once, and it is sized for {}.",
                    format_share(share), history_.most(&Figures::blocked), format_count(now_.core_size, "busy thread"));
    if (waits > 0) evidence += fmt::format(" {} began to wait in {}.", format_count(waits, "task"), watched());
    if (latest != nullptr)
      evidence += fmt::format(" The last known was thread #{}, {}.", latest->thread_id, printable(latest->reason));
    report(FindingKind::kCommonPoolBlocked, evidence,
           "Pass those tasks an executor of their own, or wrap the wait in managed_block(). `bobbin dump` shows where "
           "they wait.");
  }

  void check_silent_drops() {
    if (now_.rejected == 0 || !(has(PolicyKind::kDiscard) || has(PolicyKind::kDiscardOldest))) return;
    report(
        FindingKind::kSilentDrops,
        fmt::format("With {}, it has dropped {} ({} in the last {}). Only a task's future tells of that.", now_.policy,
                    format_count(now_.rejected, "task"), format_number(history_.rise(&Figures::rejected)), watched()),
        "Use AbortPolicy, CallerRunsPolicy or BlockPolicy, or a function that logs what it drops.");
  }

  [[nodiscard]] std::uint64_t cpus() const { return measurements_.readings.back().cpus; }

  const Measurements& measurements_;
  const Figures& now_;
  const ExecutorHistory history_;
  std::vector<Finding>& findings_;
};

}  // namespace

std::vector<Finding> check_executors(const Measurements& measurements) {
  std::vector<Finding> findings;
  for (const Figures& executor : measurements.readings.back().executors) {
    ExecutorChecker(measurements, executor, findings).check_all();
  }
  return findings;
}

}  // namespace bobbin::tool
