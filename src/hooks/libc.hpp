#pragma once

#include <fcntl.h>
#include <grp.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "hooks/threads/cancellation_point.hpp"

// The functions that the hooks replace and also have to call: libc::read is whichever `read` the program would have
// had. Calls pass through a sanitizer's interceptor or another preloaded library as they would without the hooks.

// clang-format off
#define BOBBIN_LIBC_FUNCTIONS(X)                                                                                       \
  X(read) X(readv) X(pread) X(preadv) X(preadv2) X(write) X(writev) X(pwrite) X(pwritev) X(pwritev2)                   \
  X(recv) X(recvfrom) X(recvmsg) X(recvmmsg) X(send) X(sendto) X(sendmsg) X(sendmmsg) X(sendfile)                      \
  X(accept) X(accept4) X(connect) X(close) X(dup2) X(dup3) X(fclose) X(pclose) X(setsockopt)                           \
  X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_ctl)                                      \
  X(open) X(openat) X(fsync) X(fdatasync) X(posix_fallocate) X(copy_file_range) X(flock)                               \
  X(nanosleep) X(clock_nanosleep) X(usleep) X(sleep) X(sched_yield)                                                    \
  X(wait4) X(waitpid) X(waitid) X(system)                                                                              \
  X(socket) X(socketpair) X(pipe) X(pipe2) X(dup) X(fcntl) X(ioctl)                                                    \
  X(getaddrinfo) X(getnameinfo) X(gethostbyname_r) X(gethostbyname2_r) X(gethostbyaddr_r)                              \
  X(getpwnam_r) X(getpwuid_r) X(getgrnam_r) X(getgrgid_r)                                                              \
  X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock)                 \
  X(pthread_mutex_unlock) X(pthread_mutex_destroy)                                                                     \
  X(pthread_cond_wait) X(pthread_cond_clockwait) X(pthread_cond_signal) X(pthread_cond_broadcast)                      \
  X(pthread_cond_destroy)                                                                                              \
  X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_clockrdlock) X(pthread_rwlock_unlock)          \
  X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_clockwrlock)                                   \
  X(sem_post) X(sem_wait) X(sem_trywait) X(sem_clockwait)                                                              \
  X(pthread_barrier_init) X(pthread_barrier_wait) X(pthread_barrier_destroy)                                           \
  X(pthread_spin_lock) X(pthread_spin_trylock) X(flockfile) X(ftrylockfile)                                            \
  X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(pthread_tryjoin_np) X(pthread_detach)              \
  X(pthread_cancel) X(pthread_kill) X(pthread_sigqueue) X(pthread_getattr_np) X(pthread_getcpuclockid)                 \
  X(pthread_getname_np) X(pthread_setname_np) X(pthread_getaffinity_np) X(pthread_setaffinity_np)                      \
  X(pthread_getschedparam) X(pthread_setschedparam) X(pthread_setschedprio)                                            \
  X(pthread_sigmask) X(sigprocmask) X(setfsuid) X(setfsgid) X(setns) X(unshare)                                        \
  X(sched_setaffinity) X(sched_setscheduler) X(sched_setparam)                                                         \
  X(sigaction) X(signal) X(sysv_signal)
// clang-format on

namespace bobbin::detail::libc {

/// `interceptor` is a sanitizer's function of that name, or null. Ends the process if there is no definition.
[[nodiscard]] void* find_next(const char* name, void* interceptor) noexcept;

/// Finds them all, since dlsym() is not safe in a signal handler. Until then, each is found when it is first called.
void find_all() noexcept;

// glibc declares some functions noexcept from which pthread_cancel() unwinds all the same.
template <class Function>
struct WithoutNoexcept {
  using Type = Function;
};
template <class Result, class... Parameters>
struct WithoutNoexcept<Result(Parameters...) noexcept> {
  using Type = Result(Parameters...);
};

template <class Result, class... Parameters>
struct WithoutNoexcept<Result(Parameters..., ...) noexcept> {
  using Type = Result(Parameters..., ...);
};

template <class Declared>
struct Next {
  using Function = WithoutNoexcept<Declared>::Type;

  // Always inlined, and free of library code, so that a caller built without a sanitizer runs no instrumented code.
  template <class... Arguments>
  [[gnu::always_inline]] auto operator()(Arguments... arguments) {
    return get()(arguments...);
  }

  [[gnu::always_inline]] Function* get() noexcept {
    Function* function = __atomic_load_n(&found, __ATOMIC_RELAXED);  // every finder stores the same value
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(find_next(name, reinterpret_cast<void*>(interceptor)));
      __atomic_store_n(&found, function, __ATOMIC_RELAXED);
    }
    return function;
  }

  const char* name;
  Function* interceptor;
  Function* found = nullptr;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name
#define BOBBIN_DECLARE_NEXT(name) extern Next<decltype(::name)> name;
BOBBIN_LIBC_FUNCTIONS(BOBBIN_DECLARE_NEXT)
#undef BOBBIN_DECLARE_NEXT

}  // namespace bobbin::detail::libc

namespace bobbin::detail {

/// Whether open() reads a mode after these flags.
constexpr bool takes_mode(int flags) noexcept { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

/// The result of `call`, or else its error number negated, as the kernel would give it. Leaves errno alone.
template <class Call>
long outcome_of(const Call& call) {
  const int before = errno;
  const long result = call();
  const int error = std::exchange(errno, before);  // libc may set it on the way to a success
  return result >= 0 ? result : -error;
}

/// The reverse: -1 and errno for a failure.
template <class Result = long>
Result as_libc_result(long outcome) noexcept {
  if (outcome >= 0) return static_cast<Result>(outcome);
  errno = static_cast<int>(-outcome);
  return -1;
}

}  // namespace bobbin::detail
