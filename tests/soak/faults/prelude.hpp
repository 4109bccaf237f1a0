#pragma once

// Force-included in each source file of the library, which therefore needs no knowledge of the fault build.

// base/platform.hpp includes these. They need __has_feature, so they come before it is undefined.
#include <atomic>
#include <cstddef>

// Hides -fsanitize=thread from the library, which would otherwise take its paths for sanitizers, not the ordinary ones.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbuiltin-macro-redefined"
#pragma push_macro("__has_feature")
#undef __has_feature
#include "base/platform.hpp"
#pragma pop_macro("__has_feature")
#pragma clang diagnostic pop

// The library makes most system calls inline, where the linker's --wrap cannot intercept them.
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
