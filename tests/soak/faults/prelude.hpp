#pragma once

// Comes before each source file of the library, which therefore needs no knowledge of the fault build.

// What base/platform.hpp includes, which needs __has_feature.
#include <atomic>
#include <cstddef>

// The compiler claims that there is a ThreadSanitizer. The library has to take its ordinary paths all the same.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbuiltin-macro-redefined"
#pragma push_macro("__has_feature")
#undef __has_feature
#include "base/platform.hpp"
#pragma pop_macro("__has_feature")
#pragma clang diagnostic pop

// The library makes most system calls inline, where no linker can reach them.
#define system_call real_system_call  // NOLINT(readability-identifier-naming)
#include "base/system_call.hpp"
#undef system_call

#include "injected_error.hpp"  // the library is built without the include path of the tests

namespace bobbin::detail {

static_assert(!kThreadSanitizer);

template <class... Arguments>
long system_call(long number, Arguments... arguments) noexcept {
  const int error = soak::injected_error(number);
  return error != 0 ? -error : real_system_call(number, arguments...);
}

}  // namespace bobbin::detail
