#include <atomic>
#include <vector>

#include <bobbin/resilience/circuit_breaker.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/failure.hpp"
#include "base/terminal.hpp"
#include "metrics/component.hpp"
#include "trace/upcalls.hpp"

namespace bobbin {
namespace detail {
namespace {

constexpr std::size_t kLargestWindow = 1'000'000;

bool is_timeout(const std::exception_ptr& error) noexcept try {
  std::rethrow_exception(error);
} catch (const Timeout&) {
  return true;
} catch (...) {
  return false;
}

CircuitBreakerOptions checked(CircuitBreakerOptions options) {
  require(options.failure_ratio > 0 && options.failure_ratio <= 1,
          "CircuitBreakerOptions::failure_ratio must be above 0 and at most 1");
  require(options.window >= 1 && options.window <= kLargestWindow,
          "CircuitBreakerOptions::window must be from 1 to 1,000,000");
  require(options.open_for > Duration(), "CircuitBreakerOptions::open_for must be above zero");
  return options;
}

}  // namespace

// A call's outcome counts only in the period in which it began, and each opening and closing begins a new period.
// Otherwise a slow call from before the breaker opened could pass for the trial, or open it again just after it closed.
class Circuit {
 public:
  explicit Circuit(CircuitBreakerOptions options) : options_(checked(std::move(options))) {
    window_.resize(options_.window);
  }

  [[nodiscard]] const CircuitBreakerOptions& options() const noexcept { return options_; }

  // Returns the period.
  std::uint64_t admit() {
    this_thread::throw_if_stop_requested();
    if (!was_used_.load(std::memory_order_relaxed)) {
      start_diagnostics();
      was_used_.store(true, std::memory_order_relaxed);
    }
    if (const LockGuard guard(lock_); !is_open_ || try_begin_trial()) return period_;
    throw Rejected("the CircuitBreaker " + (options_.name.empty() ? "" : in_quotes(options_.name) + ' ') + "is open");
  }

  void record(std::uint64_t period, bool has_failed) noexcept {
    const LockGuard guard(lock_);
    ++(has_failed ? failures_ : successes_);
    if (period != period_) return;
    if (is_open_) {
      begin_period(has_failed);
      return;
    }
    auto slot = window_[recorded_ % window_.size()];
    if (recorded_++ >= window_.size() && slot) --failures_in_window_;
    if (has_failed) ++failures_in_window_;
    slot = has_failed;
    const double ratio = static_cast<double>(failures_in_window_) / static_cast<double>(window_.size());
    if (recorded_ >= window_.size() && ratio >= options_.failure_ratio) begin_period(true);
  }

  // For a call that says nothing about the callee's health. If it was the only trial, the next call may be one.
  void forget(std::uint64_t period) noexcept {
    const LockGuard guard(lock_);
    if (period == period_ && is_open_ && --trials_ == 0) next_trial_ = now();
  }

  [[nodiscard]] CircuitState state() const noexcept {
    const LockGuard guard(lock_);
    if (!is_open_) return CircuitState::kClosed;
    return trials_ > 0 || now() >= next_trial_ ? CircuitState::kHalfOpen : CircuitState::kOpen;
  }

 private:
  bool try_begin_trial() noexcept BOBBIN_REQUIRES(lock_) {
    if (now() < next_trial_) {
      ++rejected_;
      return false;
    }
    ++trials_;
    next_trial_ = deadline_after(options_.open_for);
    return true;
  }

  void begin_period(bool is_open) noexcept BOBBIN_REQUIRES(lock_) {
    if (is_open && !is_open_) ++openings_;
    is_open_ = is_open;
    ++period_;
    next_trial_ = deadline_after(options_.open_for);
    trials_ = recorded_ = failures_in_window_ = 0;
  }

  [[nodiscard]] std::vector<Metric> measure() const {
    const LockGuard guard(lock_);
    return {{"open", "Breakers that are open or half open.", is_open_ ? 1 : 0},
            {"openings_total", "Times that it has gone from closed to open.", openings_},
            {"successes_total", "Calls that succeeded.", successes_},
            {"failures_total", "Calls that failed or timed out.", failures_},
            {"rejected_total", "Calls refused while it was open.", rejected_}};
  }

  const CircuitBreakerOptions options_;
  std::atomic<bool> was_used_{false};  // so that a global breaker starts no thread before main()

  mutable Lock lock_;
  std::uint64_t period_ BOBBIN_GUARDED_BY(lock_) = 0;
  bool is_open_ BOBBIN_GUARDED_BY(lock_) = false;
  Deadline next_trial_ BOBBIN_GUARDED_BY(lock_);
  std::size_t trials_ BOBBIN_GUARDED_BY(lock_) = 0;    // under way
  std::vector<bool> window_ BOBBIN_GUARDED_BY(lock_);  // a ring of whether each call failed
  std::size_t recorded_ BOBBIN_GUARDED_BY(lock_) = 0;  // in this period
  std::size_t failures_in_window_ BOBBIN_GUARDED_BY(lock_) = 0;

  std::uint64_t openings_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint64_t successes_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint64_t failures_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint64_t rejected_ BOBBIN_GUARDED_BY(lock_) = 0;

  Component component_{{"CircuitBreaker", "circuit_breaker"}, options_.name, this, [this] { return measure(); }};
};

CircuitCall::CircuitCall(Circuit& circuit) : circuit_(circuit), period_(circuit.admit()) {}

CircuitCall::~CircuitCall() {
  if (cuts_.has_cut()) outcome_ = outcome_of(cuts_.cause());  // whatever the library then returned or threw
  outcome_ == Outcome::kUnknown ? circuit_.forget(period_) : circuit_.record(period_, outcome_ == Outcome::kFailure);
}

CircuitCall::Outcome CircuitCall::outcome_of(StopCause cause) noexcept {
  return cause == StopCause::kTimeout ? Outcome::kFailure : Outcome::kUnknown;
}

void CircuitCall::note_exception() {
  outcome_ = Outcome::kUnknown;
  const std::exception_ptr error = std::current_exception();  // null while pthread_cancel() unwinds
  if (!error || cuts_.has_cut()) return;
  if (is_cancellation(error)) {
    outcome_ = outcome_of(cause_of(error));
    return;
  }
  const auto& is_failure = circuit_.options().is_failure;
  outcome_ = !is_failure || is_timeout(error) || is_failure(error) ? Outcome::kFailure : Outcome::kSuccess;
}

}  // namespace detail

CircuitBreaker::CircuitBreaker(CircuitBreakerOptions options)
    : circuit_(std::make_unique<detail::Circuit>(std::move(options))) {}

CircuitBreaker::~CircuitBreaker() = default;

CircuitState CircuitBreaker::state() const noexcept { return circuit_->state(); }

}  // namespace bobbin
