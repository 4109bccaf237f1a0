#pragma once

#include "base/failure.hpp"
#include "base/platform.hpp"

// Null unless the program has ThreadSanitizer, whether or not bobbin was built with it. __tsan_init would not
// do: a program may define that to use only the instrumentation of atomics, as the soak test does.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_read1(void*);

namespace bobbin::detail {

/// Aborts if the program has ThreadSanitizer and bobbin does not. The sanitizer would see none of bobbin's switches or
/// synchronisation, so the program would hang or get false reports.
inline void refuse_foreign_thread_sanitizer() noexcept {
  if (kThreadSanitizer || __tsan_read1 == nullptr) return;
  panic(
      "this program was built with -fsanitize=thread, and bobbin without it. Build bobbin with the same compiler and "
      "-DBOBBIN_SANITIZE=thread, install that in a folder of its own, and link this program to it");
}

}  // namespace bobbin::detail
