#include "hooks/libc.hpp"

#include <dlfcn.h>

#include "base/failure.hpp"
#include "hooks/modules.hpp"

#define BOBBIN_DECLARE_INTERCEPTOR(name) extern "C" [[gnu::weak]] decltype(::name) __interceptor_##name;
BOBBIN_LIBC_FUNCTIONS(BOBBIN_DECLARE_INTERCEPTOR)

namespace bobbin::detail::libc {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name
#define BOBBIN_DEFINE_NEXT(name) constinit Next<decltype(::name)> name{#name, __interceptor_##name};
BOBBIN_LIBC_FUNCTIONS(BOBBIN_DEFINE_NEXT)

// In the program, the hooks take the place of a sanitizer's interceptors, and call them. In a library they come after.
void* find_next(const char* name, void* interceptor) noexcept {
  void* next = interceptor != nullptr && are_hooks_in_program() ? interceptor : dlsym(RTLD_NEXT, name);
  // If libc comes before the hooks, nothing calls them, and start-up says so.
  if (next == nullptr) next = dlsym(RTLD_DEFAULT, name);
  if (next == nullptr) panic("bobbin::hooks needs glibc 2.36 or later, as a shared library");
  return next;
}

void find_all() noexcept {
#define BOBBIN_FIND_NEXT(name) static_cast<void>((name).get());
  BOBBIN_LIBC_FUNCTIONS(BOBBIN_FIND_NEXT)
}

}  // namespace bobbin::detail::libc
