#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <memory>

#include "soak/faults/weather.hpp"
#include "soak/world.hpp"

namespace bobbin::soak {

/// What a task throws on purpose.
struct PlannedFailure : std::exception {};

/// The outcomes that a scenario brings about on purpose.
enum Licence : std::uint8_t { kCancels = 1, kOverfills = 2, kTimesOut = 4, kBreaksPromises = 8 };

/// What has become of one job.
struct Record {
  std::atomic<int> runs{0};
  std::atomic<int> ends{0};  ///< How often its Task has been destroyed.
  std::atomic<bool> has_thrown{false};

  // Written by whoever hands the job over.
  enum class Duty : std::uint8_t { kMayRun, kMustRun, kMustNotRun } duty = Duty::kMayRun;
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

  std::unique_ptr<Record, End> record_;  // first, so that it ends last
  std::function<void()> body_;
};

/// One run of one scenario: its jobs, and what may go wrong in it. Thread-safe. A finding ends the process.
class Trial {
 public:
  Trial(World& surroundings, const char* scenario, const Weather& weather) noexcept
      : world(surroundings), scenario_(scenario), weather_(weather) {}

  /// For the scenario's thread or, while that waits for it, another's task. It has to be destroyed exactly once.
  [[nodiscard]] Task task(std::function<void()> body);

  /// Hands `task` over by `submit`, which returns its future or else an empty one. If that throws, the task must never
  /// run. Otherwise it must, unless the weather or a licence explains why not.
  void hand_over(Task task, const std::function<Future<int>(Task)>& submit);

  /// A virtual thread of a random kind. A failure of `body` has to be excusable.
  VirtualThread start(std::function<void()> body) { return start(world.scheduler, random_options(), std::move(body)); }
  VirtualThread start(Scheduler& scheduler, ThreadOptions options, std::function<void()> body);
  [[nodiscard]] static ThreadOptions random_options();

  void allow(Licence licence) noexcept { licences_ |= licence; }
  void expect(bool holds, const char* promise) const noexcept;

  /// It is a finding unless the manual gives `error` as the outcome of this weather, or of a licence.
  void excuse(const std::exception_ptr& error) const noexcept;
  [[nodiscard]] bool has_shortage() const noexcept;

  /// Returns false if `step` throws what can be excused. Cancelled passes on.
  bool attempt(const std::function<void()>& step) const;

  /// Waits for every job to end, and checks each against its duty and its future.
  void audit();

  World& world;

 private:
  [[nodiscard]] bool has(Licence licence) const noexcept { return (licences_ & licence) != 0; }
  [[nodiscard]] bool may_lack_thread() const noexcept;
  [[nodiscard]] bool may_meet(int error_number) const noexcept;
  void audit_future(Record& record, Deadline limit) const;

  const char* scenario_;
  Weather weather_;
  std::atomic<unsigned> licences_{0};
  std::atomic<std::size_t> records_used_{0};
  std::array<Record, 128> records_;
};

/// From nothing to a third of a millisecond.
[[nodiscard]] inline Duration moment() { return std::chrono::microseconds(random_below(300)); }

}  // namespace bobbin::soak
