#include "base/caught_failure.hpp"

#include <cxxabi.h>

#include <new>

#include <bobbin/base/errors.hpp>

#include "base/interruptions.hpp"

namespace bobbin::detail {
namespace {

constinit thread_local bool is_exiting = false;

// As the Itanium C++ ABI lays them out.
struct ExceptionGlobals {
  void* caught;  // a stack, on which an exception that is not C++'s is always alone
  unsigned uncaught;
};

std::exception_ptr make_error(const char* message) noexcept try {
  return std::make_exception_ptr(Error(message));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

}  // namespace

// The handler's reference is null, which UBSan would report.
__attribute__((no_sanitize("undefined"))) std::exception_ptr caught_failure() noexcept {
  note_interruption();
  if (std::exception_ptr failure = std::current_exception()) return failure;
  const char* message = "the task threw an exception that is not C++'s";
  auto& globals = *reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
  const unsigned uncaught = globals.uncaught;  // a foreign exception raises it when rethrown, and never lowers it
  try {
    throw;
  } catch (const abi::__forced_unwind&) {
    globals.caught = nullptr;  // otherwise leaving the handler deletes the exception, and glibc aborts
    is_exiting = true;
    message = "the task's thread was ended by pthread_exit() or pthread_cancel()";
  } catch (...) {
    // Leaving this handler deletes it.
  }
  globals.uncaught = uncaught;
  return make_error(message);
}

bool is_thread_exiting() noexcept { return is_exiting; }

void postpone_thread_exit() noexcept { is_exiting = false; }

}  // namespace bobbin::detail
