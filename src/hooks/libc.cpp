#include "hooks/libc.hpp"

#include <dlfcn.h>

#include "base/failure.hpp"
#include "hooks/process/modules.hpp"

#define BOBBIN_DECLARE_INTERCEPTOR(name) extern "C" [[gnu::weak]] decltype(::name) __interceptor_##name;
BOBBIN_LIBC_FUNCTIONS(BOBBIN_DECLARE_INTERCEPTOR)

namespace bobbin::detail::libc {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name
#define BOBBIN_DEFINE_NEXT(name) constinit Next<decltype(::name)> name{#name, __interceptor_##name};
BOBBIN_LIBC_FUNCTIONS(BOBBIN_DEFINE_NEXT)

namespace {

// x86-64 has an older version of the condition variable's functions, for another layout of pthread_cond_t. Before glibc
// 2.36, dlsym(RTLD_NEXT) gives the oldest version of a name. The same goes for the functions that take a set of CPUs,
// and for pthread_kill().
void* current_version_of(const char* name, void* found) noexcept {
  const auto starts_with = [&](const char* prefix) {
    unsigned length = 0;
    while (prefix[length] != '\0' && name[length] == prefix[length])
      ++length;  // a sanitizer's strncmp() may not be ready
    return prefix[length] == '\0';
  };
  const auto if_older = [&](const char* older, const char* current) {
    return found == dlvsym(RTLD_NEXT, name, older) ? dlvsym(RTLD_NEXT, name, current) : found;
  };
  if (starts_with("pthread_cond_")) return if_older("GLIBC_2.2.5", "GLIBC_2.3.2");
  if (starts_with("pthread_kill")) return if_older("GLIBC_2.2.5", "GLIBC_2.34");
  const bool takes_cpus =
      starts_with("sched_setaffinity") || starts_with("pthread_getaffinity") || starts_with("pthread_setaffinity");
  return takes_cpus ? if_older("GLIBC_2.3.3", "GLIBC_2.3.4") : found;
}

}  // namespace

// In the program, the hooks take the place of a sanitizer's interceptors, and call them. In a library they come after.
void* find_next(const char* name, void* interceptor) noexcept {
  void* next =
      interceptor != nullptr && are_hooks_in_program() ? interceptor : current_version_of(name, dlsym(RTLD_NEXT, name));
  // If libc comes before the hooks, nothing calls them, and start-up says so.
  if (next == nullptr) next = dlsym(RTLD_DEFAULT, name);
  if (next == nullptr) panic("bobbin::hooks needs glibc 2.34 or later, as a shared library");
  return next;
}

void find_all() noexcept {
#define BOBBIN_FIND_NEXT(name) static_cast<void>((name).get());
  BOBBIN_LIBC_FUNCTIONS(BOBBIN_FIND_NEXT)
}

}  // namespace bobbin::detail::libc
