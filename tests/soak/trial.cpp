#include "soak/trial.hpp"

#include <cerrno>
#include <new>
#include <string_view>
#include <system_error>

#include "soak/report.hpp"

namespace bobbin::soak {

int Task::operator()() {
  ++record_->runs;
  record_->has_thrown = true;
  body_();
  record_->has_thrown = false;
  return kAnswer;
}

Task Trial::task(std::function<void()> body) {
  const std::size_t index = records_used_++;
  expect(index < records_.size(), "the scenario has a record for each job");
  return {records_[index], std::move(body)};
}

void Trial::submit(Task task, const std::function<Future<int>(Task)>& submitter) {
  Record& record = task.record();
  try {
    record.future = submitter(std::move(task));
    const bool may_be_dropped = has(kCancels) || has(kOverfills) || may_lack_thread();
    if (!may_be_dropped) record.expectation = Record::Expectation::kMustRun;
  } catch (...) {
    if (!record.has_thrown) record.expectation = Record::Expectation::kMustNotRun;  // CallerRunsPolicy may have run it
    check_failure(std::current_exception());
  }
}

ThreadOptions Trial::random_options() {
  // The largest stacks have a mapping each, and 0 is the scheduler's size.
  const std::size_t stack_size = one_in(8) ? std::size_t{128} * 1024 << random_below(12) : 0;
  return {.stack_size = stack_size, .compact = one_in(3)};
}

VirtualThread Trial::start(Scheduler& scheduler, ThreadOptions options, std::function<void()> body) {
  Task whole = task([this, body = std::move(body)] { attempt(body); });
  Record& record = whole.record();
  record.expectation = Record::Expectation::kMustNotRun;
  VirtualThread thread = scheduler.start(std::move(options), std::move(whole));
  // A thread whose stack turns out to have no guard fails before it begins.
  record.expectation =
      rates_[kMadvise] != 0 && rates_[kMprotect] != 0 ? Record::Expectation::kMayRun : Record::Expectation::kMustRun;
  return thread;
}

void Trial::expect(bool holds, const char* what) const noexcept {
  if (!holds) give_up(Violation::kWrongOutcome, scenario_, what);
}

bool Trial::may_meet(int error_number) const noexcept {
  if (error_number == EAGAIN) return rates_[kThreadCreation] != 0;
  if (error_number == ENOSPC) return rates_[kEpollCtl] != 0;
  return error_number == ENOMEM && (rates_[kEpollCtl] != 0 || rates_[kMmap] != 0 || rates_[kMprotect] != 0);
}

bool Trial::may_lack_thread() const noexcept {
  return rates_[kAllocation] != 0 || rates_[kThreadCreation] != 0 || rates_[kMmap] != 0 || rates_[kMprotect] != 0;
}

bool Trial::has_shortage() const noexcept { return may_lack_thread() || rates_[kEpollCtl] != 0; }

void Trial::check_failure(const std::exception_ptr& error) const noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const PlannedFailure&) {
  } catch (const Cancelled&) {
    expect(has(kCancels) || has(kTimesOut), "Cancelled, though nobody asked for a stop");
  } catch (const Timeout& timeout) {
    expect(has(kTimesOut), timeout.what());
  } catch (const BrokenPromise& broken) {
    expect(has(kBreaksPromises), broken.what());
  } catch (const Rejected& rejected) {
    // A pool that cannot grow is as good as full.
    expect(has(kOverfills) || may_lack_thread(), rejected.what());
  } catch (const std::bad_alloc& shortage) {
    expect(rates_[kAllocation] != 0, shortage.what());
  } catch (const std::system_error& failure) {
    const bool names_limit = std::string_view(failure.what()).find("raise") != std::string_view::npos;
    expect(may_meet(failure.code().value()) && names_limit, failure.what());
  } catch (const std::exception& other) {
    expect(false, other.what());
  }
}

bool Trial::attempt(const std::function<void()>& step) const {
  try {
    step();
    return true;
  } catch (const std::exception&) {
    check_failure(std::current_exception());
    return false;
  }
}

void Trial::check_future(Record& record, Deadline limit) const {
  Future<int> future = std::move(record.future);
  if (!future.wait_until(limit) || now() >= limit) give_up(Violation::kLostJob, scenario_, "a future has not settled");
  try {
    expect(future.get() == Task::kAnswer, "a future has its task's value");
    expect(!record.has_thrown, "a task that throws fails its future");
    record.expectation = Record::Expectation::kMustRun;
  } catch (...) {
    check_failure(std::current_exception());
  }
}

// Checking in order is free of races: a task's record comes before those of the tasks that it makes, and once it has
// ended it no longer writes to them.
void Trial::check_jobs() {
  const Deadline limit = deadline_after(hang_timeout / 2.0);
  for (std::size_t index = 0; index < records_used_; ++index) {
    Record& record = records_[index];
    if (record.future.valid()) check_future(record, limit);
    while (record.ends == 0) {
      if (now() >= limit) give_up(Violation::kLostJob, scenario_, "a job has been neither run nor dropped");
      this_thread::sleep_for(short_time());
    }
    if (record.expectation == Record::Expectation::kMustRun && record.runs == 0) {
      give_up(Violation::kLostJob, scenario_, "a job was accepted, and dropped for no reason");
    }
    expect(record.runs <= 1 && record.ends == 1, "a job runs and ends only once");
    expect(record.expectation != Record::Expectation::kMustNotRun || record.runs == 0,
           "a job that is refused does not run");
  }
  jobs_ended += records_used_;
}

}  // namespace bobbin::soak
