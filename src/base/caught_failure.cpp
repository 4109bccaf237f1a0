#include "base/caught_failure.hpp"

#include <cxxabi.h>

#include <new>

#include <bobbin/base/errors.hpp>

namespace bobbin::detail {
namespace {

constinit thread_local bool is_exiting = false;

// Leaving a handler deletes its exception, at which glibc aborts. In the Itanium C++ ABI the exception globals start
// with the stack of caught exceptions, and one that is not C++'s is always alone on it.
void forget_caught_exception() noexcept { *reinterpret_cast<void**>(abi::__cxa_get_globals()) = nullptr; }

std::exception_ptr make_error(const char* message) noexcept try {
  return std::make_exception_ptr(Error(message));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

}  // namespace

// The handler's reference is null, which UBSan would report.
__attribute__((no_sanitize("undefined"))) std::exception_ptr caught_failure() noexcept {
  if (std::exception_ptr failure = std::current_exception()) return failure;
  const char* message = "the task threw an exception that is not C++'s";
  try {
    throw;
  } catch (const abi::__forced_unwind&) {
    forget_caught_exception();
    is_exiting = true;
    message = "the task's thread was ended by pthread_exit() or pthread_cancel()";
  } catch (...) {
    // Leaving this handler deletes it.
  }
  return make_error(message);
}

bool is_thread_exiting() noexcept { return is_exiting; }

void postpone_thread_exit() noexcept { is_exiting = false; }

}  // namespace bobbin::detail
