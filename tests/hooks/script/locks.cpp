#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include <atomic>
#include <climits>
#include <cstdint>

#include "base/platform.hpp"
#include "script.hpp"

namespace script {
namespace {

constexpr timespec kNoSuchTime{.tv_sec = 0, .tv_nsec = -1};
constexpr bool kMayMisuse = !bobbin::detail::kThreadSanitizer;  // which reports it, whatever POSIX says of the result

void by_another_thread(const std::function<void()>& action) { later(action).reset(); }

void with_mutex(int type, int sharing) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, type);
  pthread_mutexattr_setpshared(&attributes, sharing);
  pthread_mutex_t mutex;
  pthread_mutex_init(&mutex, &attributes);
  const bool checks_owner = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;

  show_error("lock", pthread_mutex_lock(&mutex));
  show_error("try again", pthread_mutex_trylock(&mutex));
  const timespec soon = from_now(CLOCK_REALTIME, 2);
  show_error("again, for a time", pthread_mutex_timedlock(&mutex, &soon));
  if (sharing == PTHREAD_PROCESS_PRIVATE) {  // or else the holder is pinned
    by_another_thread([&] {
      show_error("another tries", pthread_mutex_trylock(&mutex));
      const timespec until = from_now(CLOCK_MONOTONIC, 2);
      show_error("another waits", pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &until));
      show("  has come", has_come(CLOCK_MONOTONIC, until) ? "yes" : "no");
      if (!kMayMisuse) return;
      show_error("a bad time", pthread_mutex_timedlock(&mutex, &kNoSuchTime));
      show_error("a bad clock", pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &until));
      if (checks_owner) show_error("another unlocks", pthread_mutex_unlock(&mutex));
    });
  }
  if (kMayMisuse) show_error("destroy while held", pthread_mutex_destroy(&mutex));
  for (int holds = type == PTHREAD_MUTEX_RECURSIVE ? 3 : 1; holds > 0; --holds) {
    show_error("unlock", pthread_mutex_unlock(&mutex));
  }
  if (checks_owner && kMayMisuse) show_error("unlock once more", pthread_mutex_unlock(&mutex));
  show_error("a bad time, but free", pthread_mutex_timedlock(&mutex, &kNoSuchTime));
  pthread_mutex_unlock(&mutex);
  show_error("destroy", pthread_mutex_destroy(&mutex));
}

void with_condition(clockid_t clock, int sharing) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, clock);
  pthread_condattr_setpshared(&attributes, sharing);
  pthread_cond_t condition;
  pthread_cond_init(&condition, &attributes);
  pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  if (kMayMisuse) show_error("wait without the mutex", pthread_cond_wait(&condition, &mutex));

  pthread_mutex_lock(&mutex);
  show_error("a bad time", pthread_cond_timedwait(&condition, &mutex, &kNoSuchTime));
  const timespec until = from_now(clock, 3);
  int result = 0;
  while (result == 0) result = pthread_cond_timedwait(&condition, &mutex, &until);
  show_error("in vain", result);
  show("  has come", has_come(clock, until) ? "yes" : "no");
  bool is_ready = false;
  {
    const auto notifier = later([&] {
      pthread_mutex_lock(&mutex);
      is_ready = true;
      pthread_cond_signal(&condition);
      pthread_mutex_unlock(&mutex);
    });
    while (!is_ready) result = pthread_cond_wait(&condition, &mutex);
    show_error("signalled", result);
    show_error("holds the mutex", pthread_mutex_unlock(&mutex));
  }
  show_error("destroy", pthread_cond_destroy(&condition));
}

void with_rwlock(int kind) {
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setkind_np(&attributes, kind);
  pthread_rwlock_t lock;
  pthread_rwlock_init(&lock, &attributes);
  const auto show_others = [&] {
    by_another_thread([&] {
      const timespec soon = from_now(CLOCK_REALTIME, 2);
      show_error("  another tries to write", pthread_rwlock_trywrlock(&lock));
      show_error("  waits to write", pthread_rwlock_timedwrlock(&lock, &soon));
      show_error("  with a bad time", pthread_rwlock_timedrdlock(&lock, &kNoSuchTime));
      const int error = pthread_rwlock_timedrdlock(&lock, &soon);
      show_error("  waits to read", error);
      if (error == 0) pthread_rwlock_unlock(&lock);
    });
  };
  show_error("write", pthread_rwlock_wrlock(&lock));
  show_error("and read", pthread_rwlock_rdlock(&lock));
  show_error("and try to", pthread_rwlock_tryrdlock(&lock));
  show_others();
  pthread_rwlock_unlock(&lock);
  show_error("read", pthread_rwlock_rdlock(&lock));
  show_others();
  const auto writer = later([&] {
    pthread_rwlock_wrlock(&lock);
    pthread_rwlock_unlock(&lock);
  });
  // Only the lock that prefers writers ever refuses a second read.
  int error = 0;
  for (int tries = 0; error == 0 && (tries < 20 || kind != PTHREAD_RWLOCK_PREFER_READER_NP); ++tries) {
    usleep(1000);
    error = pthread_rwlock_tryrdlock(&lock);
    if (error == 0) pthread_rwlock_unlock(&lock);
  }
  show_error("read again while a writer waits", error);
  pthread_rwlock_unlock(&lock);
}

void with_semaphore(int sharing) {
  sem_t semaphore;
  sem_init(&semaphore, sharing, 1);
  show("take", sem_wait(&semaphore));
  show("try", sem_trywait(&semaphore));
  const timespec soon = from_now(CLOCK_REALTIME, 2);
  show("in vain", sem_timedwait(&semaphore, &soon));
  show("a bad time", sem_timedwait(&semaphore, &kNoSuchTime));
  if (sharing == 0) later([&] { sem_post(&semaphore); }), show("posted later", sem_wait(&semaphore));
  sem_post(&semaphore);
  sem_post(&semaphore);
  int value = 0;
  sem_getvalue(&semaphore, &value);
  show("value", value);
  sem_destroy(&semaphore);
  sem_init(&semaphore, sharing, SEM_VALUE_MAX);
  show("one too many", sem_post(&semaphore));
}

void with_futex(int privacy) {
  std::atomic<std::uint32_t> word{0};
  const auto futex = [&](int command, int value, const timespec* time = nullptr) {
    return syscall(SYS_futex, &word, command | privacy, value, time, nullptr, FUTEX_BITSET_MATCH_ANY);
  };
  const timespec moment{.tv_sec = 0, .tv_nsec = 6'000'000};
  const timespec soon = from_now(CLOCK_REALTIME, 2);
  show("changed already", futex(FUTEX_WAIT, 1));
  show("for a time", futex(FUTEX_WAIT, 0, &moment));
  show("until a time", futex(FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &soon));
  show("a bad time", futex(FUTEX_WAIT, 0, &kNoSuchTime));
  show("wakes nobody", futex(FUTEX_WAKE, INT_MAX));
  const auto waker = later([&] {
    word = 1;
    futex(FUTEX_WAKE, 1);
  });
  while (word == 0) futex(FUTEX_WAIT, 0);
  show("no such call", syscall(-1));
}

void with_join() {
  const Pair pipe = Pair::pipe();
  const auto await_byte = [](void* descriptor) -> void* {
    char byte = 0;
    return read(*static_cast<const int*>(descriptor), &byte, 1) == 1 ? descriptor : nullptr;
  };
  pthread_t thread{};
  int descriptor = pipe.near;
  must(-pthread_create(&thread, nullptr, await_byte, &descriptor));
  void* result = nullptr;
  const timespec soon = from_now(CLOCK_REALTIME, 2);
  show_error("join in vain", pthread_timedjoin_np(thread, &result, &soon));
  later([&] { put(pipe.far, "x"); }), show_error("join", pthread_join(thread, &result));
  show("  result", result == &descriptor ? "right" : "wrong");
}

}  // namespace

void mutexes() {
  for (const int sharing : {PTHREAD_PROCESS_PRIVATE, PTHREAD_PROCESS_SHARED}) {
    for (const int type :
         {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP}) {
      with_mutex(type, sharing);
    }
    for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) with_condition(clock, sharing);
  }
}

void other_locks() {
  for (const int kind : {PTHREAD_RWLOCK_PREFER_READER_NP, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP})
    with_rwlock(kind);
  for (const int sharing : {0, 1}) with_semaphore(sharing);
  for (const int privacy : {0, FUTEX_PRIVATE_FLAG}) with_futex(privacy);
  with_join();
}

}  // namespace script
