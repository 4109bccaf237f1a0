// What the hooks leave to libc: pins, signal handlers and forks.

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include <gmock/gmock.h>

#include <bobbin/task/pin_guard.hpp>

#include "fixture.hpp"
#include "support/event_log.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

class HookedPins : public OnOneCarrier {
 protected:
  /// `holding` calls its argument, which waits, while it holds something that pins.
  void expect_pinned_by(const std::string& reason, const std::function<void(const std::function<void()>&)>& holding) {
    const SocketPair sockets;
    auto thread = start([&] {
      holding([&] { EXPECT_EQ(read_byte(sockets.near()), 'x'); });
      EXPECT_EQ(detail::current_context().pins, 0);
    });
    log_.await([&](const Event& event) {
      return event.thread_id == thread.id() && event.reason.starts_with("pinned by " + reason) &&
             !event.pinned_by.empty();
    });
    sockets.send_to_near();
    thread.join();
  }

  EventLog log_;
};

void expect_clean_exit(pid_t child) {
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(HookedPins, AChangeToTheKernelsStatePinsUntilItIsUndone) {
  BOBBIN_SKIP_IN_FALLBACK();
  expect_pinned_by("a change to its signal mask", [](const auto& wait) {
    sigset_t added;
    sigset_t usual;
    sigemptyset(&added);
    sigaddset(&added, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &added, &usual);
    wait();
    sigprocmask(SIG_SETMASK, &usual, nullptr);  // NOLINT(concurrency-mt-unsafe): on Linux it is the same call
  });
  if (geteuid() != 0) return;
  expect_pinned_by("a change to its signal mask, credentials", [](const auto& wait) {
    setfsuid(65534);
    wait();
    EXPECT_EQ(open("/proc/1/environ", O_RDONLY), -1);
    setfsuid(0);
  });
}

TEST_F(HookedPins, AThreadThatEndsWithTheKernelsStateChangedPassesItToNoOther) {
  const auto is_blocked = [] {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return sigismember(&mask, SIGUSR1) == 1;
  };
  run_many(4, [&](int) {
    EXPECT_FALSE(is_blocked());
    sigset_t added;
    sigemptyset(&added);
    sigaddset(&added, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &added, nullptr);
    usleep(100);
    EXPECT_TRUE(is_blocked());
  });
}

TEST_F(HookedPins, ARobustMutexLearnsThatItsVirtualOwnerHasEnded) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_t mutex;
  ASSERT_EQ(pthread_mutex_init(&mutex, &attributes), 0);
  run([&] { EXPECT_EQ(pthread_mutex_lock(&mutex), 0); });
  run([&] {
    EXPECT_EQ(pthread_mutex_lock(&mutex), EOWNERDEAD);
    EXPECT_EQ(pthread_mutex_consistent(&mutex), 0);
    EXPECT_EQ(pthread_mutex_unlock(&mutex), 0);
  });
}

TEST_F(HookedPins, AMutexThatTheKernelKnowsPinsAndSaysSo) {
  const std::vector<std::function<int(pthread_mutexattr_t*)>> settings{
      [](auto* attributes) { return pthread_mutexattr_setpshared(attributes, PTHREAD_PROCESS_SHARED); },
      [](auto* attributes) { return pthread_mutexattr_setrobust(attributes, PTHREAD_MUTEX_ROBUST); },
      [](auto* attributes) { return pthread_mutexattr_setprotocol(attributes, PTHREAD_PRIO_INHERIT); }};
  for (const auto& setting : settings) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    ASSERT_EQ(setting(&attributes), 0);
    pthread_mutex_t mutex;
    ASSERT_EQ(pthread_mutex_init(&mutex, &attributes), 0);
    expect_pinned_by("a process-shared, robust or priority-aware", [&](const auto& wait) {
      EXPECT_EQ(pthread_mutex_lock(&mutex), 0);
      wait();
      EXPECT_EQ(pthread_mutex_unlock(&mutex), 0);
    });
    pthread_mutex_destroy(&mutex);
  }
}

TEST_F(HookedPins, ASignalHandlerPinsAndSaysSo) {
  static const std::function<void()>* in_handler = nullptr;
  for (const auto install : {signal, __sysv_signal}) {  // the second is signal() in strict C
    install(SIGUSR1, [](int) { (*in_handler)(); });
    expect_pinned_by("a signal handler", [](const std::function<void()>& wait) {
      in_handler = &wait;
      static_cast<void>(std::raise(SIGUSR1));
    });
  }
}

TEST_F(HookedPins, TheProgramSeesItsOwnHandlers) {
  static std::atomic<int> seen{0};
  const sighandler_t plain = +[](int number) { seen = number; };
  struct sigaction detailed{};
  detailed.sa_flags = SA_SIGINFO;
  detailed.sa_sigaction = [](int, siginfo_t* info, void*) { seen = -info->si_signo; };
  struct sigaction earlier{};
  EXPECT_EQ(std::signal(SIGUSR2, plain), SIG_DFL);
  static_cast<void>(std::raise(SIGUSR2));
  EXPECT_EQ(seen, SIGUSR2);
  sigaction(SIGUSR2, &detailed, &earlier);
  EXPECT_EQ(earlier.sa_handler, plain);
  static_cast<void>(std::raise(SIGUSR2));
  EXPECT_EQ(seen, -SIGUSR2);
  const struct sigaction restored = earlier;
  sigaction(SIGUSR2, &restored, &earlier);
  EXPECT_EQ(earlier.sa_sigaction, detailed.sa_sigaction);
  EXPECT_EQ(std::signal(SIGUSR2, SIG_IGN), plain);
  EXPECT_EQ(sigaction(SIGKILL, &detailed, nullptr), -1);
}

TEST_F(HookedPins, APostFromASignalHandlerWakesAParkedThread) {
  static sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  static_cast<void>(std::signal(SIGUSR1, [](int) { sem_post(&semaphore); }));
  ParkWatch watch;
  auto waiter = start([&] {
    watch.begin();
    EXPECT_EQ(sem_wait(&semaphore), 0);
  });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kSemaphore));
  run([] { static_cast<void>(std::raise(SIGUSR1)); });
  waiter.join();
}

TEST_F(HookedPins, APinnedThreadGetsAMutexThatAParkedNeighbourAlsoWants) {
  std::mutex mutex;
  std::unique_lock held(mutex);
  ParkWatch watch;
  int turns = 0;
  auto parked = start([&] {
    watch.begin();
    const std::scoped_lock lock(mutex);
    EXPECT_EQ(++turns, 2);
  });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kPthreadMutex));
  auto pinned = start([&] {
    const PinGuard pin;
    const std::scoped_lock lock(mutex);
    EXPECT_EQ(++turns, 1);
  });
  log_.await_stall_of(pinned);
  held.unlock();
  pinned.join();
  parked.join();
}

TEST_F(HookedPins, AFutexWakeFromAnotherProcessArrives) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto& word = *new (page) std::atomic<int>(0);
  ParkWatch watch;
  auto waiter = start([&] {
    watch.begin();
    while (word == 0) syscall(SYS_futex, &word, FUTEX_WAIT, 0, nullptr);
  });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kFutex));
  const pid_t child = ::fork();
  if (child == 0) {
    word = 1;
    _exit(syscall(SYS_futex, &word, FUTEX_WAKE, 1) < 0 ? 1 : 0);
  }
  waiter.join();
  expect_clean_exit(child);
}

TEST_F(HookedPins, AForkedChildUsesLocksThatItsParentsThreadsWaitFor) {
  std::mutex mutex;
  std::once_flag once;
  std::unique_lock held(mutex);
  ParkWatch watch;
  auto waiter = start([&] {
    watch.begin();
    std::call_once(once, [&] { const std::scoped_lock lock(mutex); });
  });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kPthreadMutex));
  const pid_t child = ::fork();
  if (child == 0) {
    held.unlock();
    bool has_run = false;
    std::call_once(once, [&] { has_run = mutex.try_lock(); });
    _exit(has_run && usleep(1000) == 0 ? 0 : 1);
  }
  expect_clean_exit(child);
  held.unlock();
  waiter.join();
}

// The sanitizers turn a vfork() into a fork().
#if !defined(BOBBIN_ADDRESS_SANITIZER) && !defined(BOBBIN_THREAD_SANITIZER)

TEST_F(HookedPins, AVforkChildLeavesItsParentsWaitersAlone) {
  const SocketPair sockets;
  ParkWatch watch;
  auto reader = start([&] {
    watch.begin();
    EXPECT_EQ(read_byte(sockets.near()), 'x');
  });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kReadable));
  run([number = sockets.near()] {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): libraries use it
    if (child == 0) _exit(close(number) == 0 && open("/dev/null", O_RDONLY) >= 0 && usleep(1000) == 0 ? 0 : 1);
    expect_clean_exit(child);
  });
  sockets.send_to_near();
  reader.join();
}

#endif

}  // namespace
}  // namespace bobbin::test
