#pragma once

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

/// An executor refused a task, or dropped it.
struct Rejected : Error {
  using Error::Error;
};

/// A Promise was destroyed before it had given its future an outcome.
struct BrokenPromise : Error {
  using Error::Error;
};

/// Unwinds a task that was asked to stop. It is not a std::exception, so that a retry loop does not swallow it.
/// Let it pass; if you must `catch (...)`, rethrow.
struct Cancelled {
  [[nodiscard]] const char* what() const noexcept { return "the task was asked to stop"; }
};

}  // namespace bobbin
