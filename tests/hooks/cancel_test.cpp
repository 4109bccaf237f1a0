// pthread_cancel() unwinds a plain thread from every hook in which it can wait.

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include <atomic>
#include <memory>

#include <fmt/format.h>

#include "base/owned_descriptor.hpp"
#include "base/platform_thread.hpp"
#include "fixture.hpp"

// The sanitizers cannot follow the unwinding.
#if !defined(BOBBIN_ADDRESS_SANITIZER) && !defined(BOBBIN_THREAD_SANITIZER)

namespace bobbin::test {
namespace {

// The compiler must not see that glibc declares the function noexcept, or it would be this frame that aborts.
template <class Result, class... Parameters, class... Arguments>
void call_as_c_would(Result (*function)(Parameters...), Arguments... arguments) {
  Result (*const volatile unknown)(Parameters...) = function;
  unknown(arguments...);
}

void expect_cancelled(int type, const char* name, const std::function<void()>& call) {
  SCOPED_TRACE(name);
  struct Victim {
    int type;
    const std::function<void()>& call;
    std::atomic<pid_t> id{0};
    bool has_cleaned_up = false;
  } victim{type, call};
  const auto body = [](void* erased) -> void* {
    Victim& self = *static_cast<Victim*>(erased);
    const std::shared_ptr<void> cleanup(nullptr, [&](void*) { self.has_cleaned_up = true; });
    detail::current_context();  // registering the thread may sleep
    pthread_setcanceltype(self.type, nullptr);
    self.id = gettid();
    self.call();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, nullptr, body, &victim), 0);
  EXPECT_TRUE(eventually([&] { return victim.id != 0 && detail::is_runnable(victim.id) == false; }));
  pthread_cancel(thread);
  void* result = nullptr;
  pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);
  EXPECT_TRUE(victim.has_cleaned_up);
}

void allow_asynchronous_cancel() {
  // NOLINTNEXTLINE(concurrency-thread-canceltype-asynchronous): it is what is tested
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
}

/// Cancels the thread once it has used far more CPU time than it takes to reach its loop.
void expect_cancelled_while_running(void* (*body)(void*), void* argument) {
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, nullptr, body, argument), 0);
  clockid_t clock{};
  ASSERT_EQ(pthread_getcpuclockid(thread, &clock), 0);
  EXPECT_TRUE(eventually([&] {
    timespec used{};
    return clock_gettime(clock, &used) == 0 && (used.tv_sec > 0 || used.tv_nsec > 2'000'000);
  }));
  pthread_cancel(thread);
  void* result = nullptr;
  pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);
}

#define EXPECT_CANCELLED(type, function, ...) \
  expect_cancelled(PTHREAD_CANCEL_##type, #function, [&] { call_as_c_would(function, __VA_ARGS__); })

TEST(PthreadCancel, EndsAWaitForADescriptorOrATime) {
  const SocketPair sockets;
  const detail::OwnedDescriptor epoll(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance");
  char byte = 0;
  epoll_event event{};
  EXPECT_CANCELLED(DEFERRED, read, sockets.near(), &byte, 1);
  EXPECT_CANCELLED(DEFERRED, recv, sockets.near(), &byte, 1, 0);
  EXPECT_CANCELLED(DEFERRED, poll, nullptr, 0, -1);
  EXPECT_CANCELLED(DEFERRED, select, 0, nullptr, nullptr, nullptr, nullptr);
  EXPECT_CANCELLED(DEFERRED, epoll_wait, epoll.get(), &event, 1, -1);
  EXPECT_CANCELLED(DEFERRED, sleep, 3600);
}

TEST(PthreadCancel, EndsAPreciseEpollWait) {
  const detail::OwnedDescriptor epoll(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance");
  epoll_event event{};
  const timespec moment{.tv_sec = 0, .tv_nsec = 1};
  sigset_t mask;
  sigemptyset(&mask);
  const int result = epoll_pwait2(epoll.get(), &event, 1, &moment, &mask);
  if (result < 0 && errno == ENOSYS) GTEST_SKIP() << "this kernel has no epoll_pwait2";
  EXPECT_EQ(result, 0);
  EXPECT_CANCELLED(DEFERRED, epoll_pwait2, epoll.get(), &event, 1, nullptr, &mask);
}

TEST(PthreadCancel, EndsAWaitForAChild) {
  const SocketPair sockets;
  const pid_t child = ::fork();
  if (child == 0) _exit(read_byte(sockets.near()) == 'x' ? 0 : 1);
  siginfo_t info{};
  EXPECT_CANCELLED(DEFERRED, waitpid, child, nullptr, 0);
  EXPECT_CANCELLED(DEFERRED, wait3, nullptr, 0, nullptr);
  EXPECT_CANCELLED(DEFERRED, wait4, child, nullptr, 0, nullptr);
  EXPECT_CANCELLED(DEFERRED, waitid, P_PID, child, &info, WEXITED);
  sockets.send_to_near();
  EXPECT_EQ(waitpid(child, nullptr, 0), child);
}

TEST(PthreadCancel, EndsAWaitForAConditionWithItsMutexLocked) {
  pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  expect_cancelled(PTHREAD_CANCEL_DEFERRED, "pthread_cond_wait", [&] {
    const std::shared_ptr<void> cleanup(nullptr, [&](void*) { EXPECT_EQ(pthread_mutex_unlock(&mutex), 0); });
    for (pthread_mutex_lock(&mutex);;) pthread_cond_wait(&condition, &mutex);
  });
  EXPECT_EQ(pthread_cond_destroy(&condition), 0);
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  EXPECT_CANCELLED(DEFERRED, sem_wait, &semaphore);
}

TEST(PthreadCancel, IfAsynchronousEndsAWaitForALockAndLeavesItUsable) {
  const timespec far_off{.tv_sec = std::time(nullptr) + 3600, .tv_nsec = 0};
  for (const int sharing : {PTHREAD_PROCESS_PRIVATE, PTHREAD_PROCESS_SHARED}) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, sharing);
    pthread_mutex_t mutex;
    pthread_mutex_init(&mutex, &attributes);
    pthread_mutex_lock(&mutex);
    EXPECT_CANCELLED(ASYNCHRONOUS, pthread_mutex_lock, &mutex);
    EXPECT_CANCELLED(ASYNCHRONOUS, pthread_mutex_timedlock, &mutex, &far_off);
    pthread_mutex_unlock(&mutex);
    EXPECT_EQ(pthread_mutex_trylock(&mutex), 0);
    pthread_mutex_unlock(&mutex);
  }
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_wrlock(&lock);
  EXPECT_CANCELLED(ASYNCHRONOUS, pthread_rwlock_rdlock, &lock);
  EXPECT_CANCELLED(ASYNCHRONOUS, pthread_rwlock_wrlock, &lock);
  EXPECT_CANCELLED(ASYNCHRONOUS, pthread_rwlock_timedwrlock, &lock, &far_off);
  pthread_rwlock_unlock(&lock);
  EXPECT_EQ(pthread_rwlock_tryrdlock(&lock), 0);
}

TEST(PthreadCancel, IfAsynchronousEndsAWaitForAFileOrAStream) {
  const detail::OwnedDescriptor file(memfd_create("file", MFD_CLOEXEC), "cannot create a file");
  const detail::OwnedDescriptor other(open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDONLY), "reopen");
  ASSERT_EQ(flock(file.get(), LOCK_EX), 0);
  EXPECT_CANCELLED(ASYNCHRONOUS, flock, other.get(), LOCK_EX);

  constexpr std::size_t kMoreThanFits = std::size_t{64} << 20U;
  const SocketPair sockets;
  ASSERT_EQ(ftruncate(file.get(), kMoreThanFits), 0);
  EXPECT_CANCELLED(ASYNCHRONOUS, sendfile, sockets.near(), file.get(), nullptr, kMoreThanFits);

  flockfile(stdin);
  EXPECT_CANCELLED(ASYNCHRONOUS, flockfile, stdin);
  funlockfile(stdin);
}

TEST(PthreadCancel, InAnInitializerLeavesItToTheNextCaller) {
  pthread_once_t once = PTHREAD_ONCE_INIT;
  EXPECT_CANCELLED(DEFERRED, pthread_once, &once, +[] { poll(nullptr, 0, -1); });
  static bool has_run = false;
  pthread_once(&once, [] { has_run = true; });
  EXPECT_TRUE(has_run);
}

TEST(PthreadCancel, IfAsynchronousEndsASpinWait) {
  pthread_spinlock_t lock{};
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock);
  const auto take_lock = [](void* held) -> void* {
    allow_asynchronous_cancel();
    call_as_c_would(pthread_spin_lock, static_cast<pthread_spinlock_t*>(held));
    return nullptr;
  };
  const auto keep_yielding = [](void*) -> void* {
    allow_asynchronous_cancel();
    for (;;) call_as_c_would(sched_yield);
  };
  for (int turn = 0; turn < 10; ++turn) {
    expect_cancelled_while_running(take_lock, const_cast<int*>(&lock));
    expect_cancelled_while_running(keep_yielding, nullptr);
  }
  pthread_spin_unlock(&lock);
}

TEST(PthreadCancel, IfAsynchronousEndsARawFutexWait) {
  expect_cancelled(PTHREAD_CANCEL_ASYNCHRONOUS, "syscall", [] {
    int word = 0;
    long (*const volatile unknown)(long, ...) = syscall;
    unknown(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr);
  });
}

}  // namespace
}  // namespace bobbin::test

#endif
