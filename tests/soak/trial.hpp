#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <memory>

#include "soak/faults/injector.hpp"
#include "soak/world.hpp"

namespace bobbin::soak {

/// What a task throws on purpose.
struct PlannedFailure : std::exception {};

/// The failures that a scenario causes on purpose, and so allows.
enum Allowance : std::uint8_t { kCancels = 1, kOverfills = 2, kTimesOut = 4, kBreaksPromises = 8 };

/// What has become of one job.
struct Record {
  std::atomic<int> runs{0};
  std::atomic<int> ends{0};  ///< How often its Task has been destroyed.
  std::atomic<bool> has_thrown{false};

  // Written by the thread that submits the job.
  enum class Expectation : std::uint8_t { kMayRun, kMustRun, kMustNotRun } expectation = Expectation::kMayRun;
  Future<int> future;
};

/// A job's callable. It keeps its record up to date, and returns kAnswer.
class Task {
 public:
  static constexpr int kAnswer = 42;

  Task(Record& record, std::function<void()> body) noexcept : record_(&record), body_(std::move(body)) {}
  int operator()();
  [[nodiscard]] Record& record() const noexcept { return *record_; }

 private:
  struct End {
    void operator()(Record* record) const noexcept { ++record->ends; }
  };

  std::unique_ptr<Record, End> record_;  // first, so that it counts the end only after `body_` is destroyed
  std::function<void()> body_;
};

/// One run of one scenario: its jobs, and what may go wrong in it. Thread-safe. A violation ends the process.
class Trial {
 public:
  Trial(World& shared, const char* scenario, const FaultRates& rates) noexcept
      : world(shared), scenario_(scenario), rates_(rates) {}

  /// A task with a new record, which has to be destroyed exactly once. Call it on the scenario's thread, or in work
  /// that this thread or check_jobs() waits for.
  [[nodiscard]] Task task(std::function<void()> body);

  /// Passes `task` to `submitter`, which returns its future or else an empty one. If `submitter` throws, the task must
  /// never run. Otherwise it must run, unless an injected fault or an Allowance explains why not.
  void submit(Task task, const std::function<Future<int>(Task)>& submitter);

  /// A virtual thread of a random kind. A failure of `body` has to pass check_failure().
  VirtualThread start(std::function<void()> body) { return start(world.scheduler, random_options(), std::move(body)); }
  VirtualThread start(Scheduler& scheduler, ThreadOptions options, std::function<void()> body);
  [[nodiscard]] static ThreadOptions random_options();

  void allow(Allowance allowance) noexcept { allowances_ |= allowance; }
  void expect(bool holds, const char* what) const noexcept;

  /// Ends the run unless `error` is the documented result of a fault that may be injected, or of an Allowance.
  void check_failure(const std::exception_ptr& error) const noexcept;
  [[nodiscard]] bool has_shortage() const noexcept;

  /// Returns false if `step` throws something that check_failure() accepts. Cancelled is not caught.
  bool attempt(const std::function<void()>& step) const;

  /// Waits for every job to end, and checks each against its Expectation and its future.
  void check_jobs();

  World& world;

 private:
  [[nodiscard]] bool has(Allowance allowance) const noexcept { return (allowances_ & allowance) != 0; }
  [[nodiscard]] bool may_lack_thread() const noexcept;
  [[nodiscard]] bool may_meet(int error_number) const noexcept;
  void check_future(Record& record, Deadline limit) const;

  const char* scenario_;
  FaultRates rates_;
  std::atomic<unsigned> allowances_{0};
  std::atomic<std::size_t> records_used_{0};
  std::array<Record, 128> records_;
};

/// From nothing to a third of a millisecond.
[[nodiscard]] inline Duration short_time() { return std::chrono::microseconds(random_below(300)); }

}  // namespace bobbin::soak
