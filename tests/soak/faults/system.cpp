// Injects failures into system calls. Calls that only remove a guard never fail, since they need no memory or mapping.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "soak/faults/injected_error.hpp"
#include "soak/faults/injector.hpp"

namespace bobbin::soak {
namespace {

constexpr int kRemoveGuard = 103;  // MADV_GUARD_REMOVE

int fail_with_enomem() noexcept {
  errno = ENOMEM;
  return -1;
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): the linker knows them by their labels
void* real_mmap(void* address, std::size_t size, int access, int flags, int file, off_t offset) asm("__real_mmap");
int real_madvise(void* address, std::size_t size, int advice) asm("__real_madvise");
int real_mprotect(void* address, std::size_t size, int access) asm("__real_mprotect");

void* faulty_mmap(void* address, std::size_t size, int access, int flags, int file, off_t offset) asm("__wrap_mmap");
int faulty_madvise(void* address, std::size_t size, int advice) asm("__wrap_madvise");
int faulty_mprotect(void* address, std::size_t size, int access) asm("__wrap_mprotect");

// Not wrapped, since its caller is libstdc++.
int faulty_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                          void* argument) asm("pthread_create");
// NOLINTEND(misc-use-internal-linkage)

int injected_error(long number) noexcept {
  if (number == SYS_epoll_ctl && should_inject(kEpollCtl)) return one_in(2) ? ENOMEM : ENOSPC;
  if ((number == SYS_mmap && should_inject(kMmap)) || (number == SYS_madvise && should_inject(kMadvise))) return ENOMEM;
  return 0;
}

void* faulty_mmap(void* address, std::size_t size, int access, int flags, int file, off_t offset) {
  if (!should_inject(kMmap)) return real_mmap(address, size, access, flags, file, offset);
  errno = ENOMEM;
  return MAP_FAILED;
}

int faulty_madvise(void* address, std::size_t size, int advice) {
  return advice != kRemoveGuard && should_inject(kMadvise) ? fail_with_enomem() : real_madvise(address, size, advice);
}

int faulty_mprotect(void* address, std::size_t size, int access) {
  return access == PROT_NONE && should_inject(kMprotect) ? fail_with_enomem() : real_mprotect(address, size, access);
}

int faulty_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument) {
  static const auto real = reinterpret_cast<decltype(&faulty_pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return should_inject(kThreadCreation) ? EAGAIN : real(thread, attributes, body, argument);
}

}  // namespace bobbin::soak
