#pragma once

#include <cstdint>
#include <stdexcept>

// Besides these, bad arguments throw std::invalid_argument, and failures of the system throw std::system_error or
// std::bad_alloc. When a limit is the cause, what() names it and says how to raise it.

namespace bobbin {

/// The base of bobbin's own failures.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A time limit passed.
struct Timeout : Error {
  using Error::Error;
};

/// An executor refused a task or dropped it, or a ResourcePool or a CircuitBreaker refused a call.
struct Rejected : Error {
  using Error::Error;
};

/// A Promise was destroyed before it had given its future an outcome.
struct BrokenPromise : Error {
  using Error::Error;
};

/// Why a task was asked to stop, or a future was cancelled. The first request stands.
enum class StopCause : std::uint8_t {
  kRequested,      ///< By request_stop(), cancel() or a stop token, or because nobody needs its result any more.
  kTimeout,        ///< A time limit passed.
  kSiblingFailed,  ///< Another part of the same scope, combinator or loop failed.
  kShutdown,       ///< Its executor or its scheduler is being shut down.
};

/// Unwinds a task that was asked to stop. It is not a std::exception, so that a retry loop does not swallow it.
/// Let it pass; if you must `catch (...)`, rethrow.
struct Cancelled {
  Cancelled() noexcept = default;
  explicit Cancelled(StopCause cause) noexcept : cause_(cause) {}

  [[nodiscard]] const char* what() const noexcept { return "the task was asked to stop"; }
  [[nodiscard]] StopCause cause() const noexcept { return cause_; }

 private:
  StopCause cause_ = StopCause::kRequested;
};

}  // namespace bobbin
