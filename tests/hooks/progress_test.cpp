// Locks that starve nobody, and calls that are made in place.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <threads.h>

#include <filesystem>
#include <mutex>
#include <shared_mutex>
#include <stop_token>

#include <bobbin/offload/offload.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/task/pin_guard.hpp>

#include "hooks/fixture.hpp"
#include "vthread/scheduler/carrier.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

class HookedProgress : public OnOneCarrier {
 protected:
  using Section = std::function<void(const std::function<void()>&)>;

  /// Two threads go through `hog` again and again, sleeping inside. Each of four must get through `other`.
  void expect_no_starvation(const Section& hog, const Section& other) {
    constexpr int kHogs = 2;
    std::atomic<int> served = 0;
    run_many(kHogs + 4, [&](int self) {
      if (self >= kHogs) other([&] { ++served; });
      while (self < kHogs && served < 4) hog([&] { usleep(500 + (self * 300)); });
    });
    EXPECT_EQ(served, 4);
  }

  /// Reads a byte that is sent only once the read waits. A read may first yield, if the thread's time slice is over.
  void read_after_wait(const SocketPair& sockets) {
    ParkWatch reader;
    reader.begin();
    auto sender = start([&] {
      EXPECT_TRUE(reader.sees(detail::WaitReason::kReadable));
      sockets.send_to_near();
    });
    EXPECT_EQ(read_byte(sockets.near()), 'x');
  }

  static Section between(const std::function<void()>& lock, const std::function<void()>& unlock) {
    return [=](const std::function<void()>& inside) {
      lock();
      inside();
      unlock();
    };
  }

  /// Threads that sleep inside `section` are there one at a time.
  void expect_exclusion(const Section& section) {
    int count = 0;
    run_many(4, [&](int) {
      section([&] {
        const int seen = count;
        usleep(500);
        count = seen + 1;
      });
    });
    EXPECT_EQ(count, 4);
  }
};

TEST_F(HookedProgress, AMutexStarvesNobody) {
  std::mutex mutex;
  const Section locked = between([&] { mutex.lock(); }, [&] { mutex.unlock(); });
  expect_no_starvation(locked, locked);
  std::mutex other;
  const auto unlock_both = [&] {
    mutex.unlock();
    other.unlock();
  };
  expect_no_starvation(between([&] { std::lock(other, mutex); }, unlock_both), locked);
}

TEST_F(HookedProgress, ASpinLockStarvesNobody) {
  pthread_spinlock_t lock{};
  pthread_spin_init(&lock, 0);
  const Section locked = between([&] { pthread_spin_lock(&lock); }, [&] { pthread_spin_unlock(&lock); });
  expect_no_starvation(locked, locked);
}

TEST_F(HookedProgress, ARwlockStarvesNeitherReadersNorWriters) {
  std::shared_mutex mutex;
  const Section writing = between([&] { mutex.lock(); }, [&] { mutex.unlock(); });
  const Section reading = between([&] { mutex.lock_shared(); }, [&] { mutex.unlock_shared(); });
  expect_no_starvation(writing, writing);
  expect_no_starvation(writing, reading);
  expect_no_starvation(reading, writing);
}

TEST_F(HookedProgress, AReaderThatAnotherWaitsForGetsPastAStarvingWriter) {
  std::shared_mutex mutex;
  run([&] {
    std::shared_lock held(mutex);
    auto writer = start([&] { const std::scoped_lock lock(mutex); });
    usleep(5000);
    start([&] { const std::shared_lock lock(mutex); }).join();
    held.unlock();
    writer.join();
  });
  EXPECT_TRUE(mutex.try_lock());
  mutex.unlock();
}

TEST_F(HookedProgress, ASemaphoreStarvesNobody) {
  sem_t semaphore;
  sem_init(&semaphore, 0, 1);
  const Section taken = between([&] { sem_wait(&semaphore); }, [&] { sem_post(&semaphore); });
  expect_no_starvation(taken, taken);
}

TEST_F(HookedProgress, ALoopOfAttemptsLetsTheHolderRun) {
  std::mutex mutex;
  expect_exclusion(between(
      [&] {
        while (!mutex.try_lock()) continue;
      },
      [&] { mutex.unlock(); }));
  std::shared_mutex shared;
  expect_exclusion(between(
      [&] {
        while (!shared.try_lock()) continue;
      },
      [&] { shared.unlock(); }));
}

TEST_F(HookedProgress, TheHolderOfASpinLockOrOfAStreamMaySleep) {
  pthread_spinlock_t lock{};
  pthread_spin_init(&lock, 0);
  expect_exclusion(between([&] { pthread_spin_lock(&lock); }, [&] { pthread_spin_unlock(&lock); }));
  if (detail::kThreadSanitizer) return;  // it does not know that a stream's lock is one
  expect_exclusion(between([] { flockfile(stdin); }, [] { funlockfile(stdin); }));
}

TEST_F(HookedProgress, C11sLocksPark) {
  mtx_t mutex;
  cnd_t changed;
  ASSERT_EQ(mtx_init(&mutex, mtx_timed), thrd_success);
  ASSERT_EQ(cnd_init(&changed), thrd_success);
  expect_exclusion(between([&] { EXPECT_EQ(mtx_lock(&mutex), thrd_success); },
                           [&] { EXPECT_EQ(mtx_unlock(&mutex), thrd_success); }));
  static once_flag once = ONCE_FLAG_INIT;
  int turn = 3;
  run_many(4, [&](int self) {
    call_once(&once, [] { usleep(1000); });
    EXPECT_EQ(mtx_lock(&mutex), thrd_success);
    EXPECT_EQ(mtx_trylock(&mutex), thrd_busy);
    const timespec long_ago{};
    EXPECT_EQ(cnd_timedwait(&changed, &mutex, &long_ago), thrd_timedout);
    while (turn != self) EXPECT_EQ(cnd_wait(&changed, &mutex), thrd_success);
    --turn;
    EXPECT_EQ(cnd_broadcast(&changed), thrd_success);
    EXPECT_EQ(mtx_unlock(&mutex), thrd_success);
  });
  cnd_destroy(&changed);
  mtx_destroy(&mutex);
}

TEST_F(HookedProgress, ABarrierParksAndChoosesOneThreadOfEachRound) {
  constexpr int kParties = 5;
  constexpr int kRounds = 20;
  pthread_barrier_t barrier;
  EXPECT_EQ(pthread_barrier_init(&barrier, nullptr, 0), EINVAL);
  ASSERT_EQ(pthread_barrier_init(&barrier, nullptr, kParties), 0);
  int arrivals = 0;
  int chosen = 0;
  run_many(kParties, [&](int) {
    for (int round = 1; round <= kRounds; ++round) {
      ++arrivals;
      if (pthread_barrier_wait(&barrier) != 0 && ++chosen == kRounds) pthread_barrier_destroy(&barrier);
      EXPECT_GE(arrivals, round * kParties);
    }
  });
  EXPECT_EQ(chosen, kRounds);
}

// The callback runs on the thread that asks for the stop, which libstdc++ tells from others by its id.
TEST_F(HookedProgress, AStopCallbacksDestructorWaitsForAnotherThreadToRunIt) {
  const std::stop_source source;
  Latch is_running(1);
  std::atomic<bool> is_destroying = false;
  std::atomic<bool> has_finished = false;
  std::optional<std::stop_callback<std::function<void()>>> callback(std::in_place, source.get_token(), [&] {
    is_running.count_down();
    // There is one carrier, so this goes on only once the destructor waits, or has returned.
    while (!is_destroying) sched_yield();
    has_finished = true;
  });
  auto stopper = start([&] { source.request_stop(); });
  run([&] {
    is_running.wait();
    is_destroying = true;
    callback.reset();
    EXPECT_TRUE(has_finished);
  });
}

TEST_F(HookedProgress, ASocketThatHasWaitedOnceWaitsWithoutAskingTheKernelAgain) {
  const SocketPair sockets;
  run([&] {
    read_after_wait(sockets);
    // Were the mode asked for now, the socket would seem to be non-blocking.
    ASSERT_EQ(syscall(SYS_fcntl, sockets.near(), F_SETFL, O_NONBLOCK), 0);
    read_after_wait(sockets);
    // A wait in which nothing comes does ask.
    EXPECT_EQ(read_byte(sockets.near()), -1);
    EXPECT_EQ(errno, EAGAIN);
  });
}

TEST_F(HookedProgress, AChangeOfModeThroughADuplicateIsSeenAtOnce) {
  const std::vector<std::function<void(int)>> changes{[](int number) { fcntl(number, F_SETFL, O_NONBLOCK); },
                                                      [](int number) {
                                                        int is_on = 1;
                                                        ioctl(number, FIONBIO, &is_on);
                                                      },
                                                      [](int number) {
                                                        const timeval limit{.tv_sec = 0, .tv_usec = 1000};
                                                        setsockopt(number, SOL_SOCKET, SO_RCVTIMEO, &limit,
                                                                   sizeof limit);
                                                      }};
  for (const auto& change : changes) {
    const SocketPair sockets;
    run([&] {
      read_after_wait(sockets);
      const int duplicate = dup(sockets.near());
      change(duplicate);
      close(duplicate);
      const detail::Parker& reader = detail::current_parker();
      std::atomic<bool> has_returned = false;
      auto sender = start([&] {
        // Only a read that used the cached mode would wait with no time limit. It then gets the byte.
        EXPECT_TRUE(eventually([&] {
          const detail::WaitStatus wait = reader.wait_status();
          return has_returned || (wait.reason == detail::WaitReason::kReadable && !wait.is_timed);
        }));
        sockets.send_to_near();
      });
      EXPECT_EQ(read_byte(sockets.near()), -1);
      has_returned = true;
      sender.join();
    });
  }
}

// These need spares.
class HookedCalls : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path_of(int number) const { return folder_ + '/' + std::to_string(number); }

  void run_many(int count, const std::function<void(int)>& body) {
    std::vector<VirtualThread> threads(count);
    for (int index = 0; index < count; ++index) threads[index] = scheduler_.start([&body, index] { body(index); });
    for (VirtualThread& thread : threads) thread.join();
  }

  static void append_to(const std::string& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    EXPECT_EQ(write(file, "x", 1), 1);
    close(file);
  }

  std::string folder_ = testing::TempDir() + "bobbin-calls-XXXXXX";
  Scheduler scheduler_{{.carriers = 1}};
};

TEST_F(HookedCalls, AFileIsWrittenWhileAHundredThreadsWaitToOpenNamedPipes) {
  constexpr int kPipes = 100;
  for (int number = 0; number < kPipes; ++number) ASSERT_EQ(mkfifo(path_of(number).c_str(), 0600), 0);
  run_many(kPipes + 1, [&](int self) {
    if (self < kPipes) {
      const int end = open(path_of(self).c_str(), O_RDONLY);
      EXPECT_EQ(read_byte(end), 'x');
      close(end);
      return;
    }
    EXPECT_TRUE(eventually([&] { return scheduler_.stats().blocking_calls == kPipes; }));
    for (int number = kPipes; number >= 0; --number) append_to(path_of(number));
  });
  EXPECT_EQ(std::filesystem::file_size(path_of(kPipes)), 1U);
}

TEST_F(HookedCalls, AFileIsWrittenWhileCallsOfSystemWaitForAPlace) {
  Scheduler scheduler({.carriers = 2, .max_spares = 2});
  ASSERT_EQ(mkfifo(path_of(0).c_str(), 0600), 0);
  const int gate = open(path_of(0).c_str(), O_RDWR | O_CLOEXEC);
  std::vector<VirtualThread> callers(4);
  for (VirtualThread& caller : callers) {
    // NOLINTNEXTLINE(bugprone-command-processor, cert-env33-c, concurrency-mt-unsafe)
    caller = scheduler.start([&] { EXPECT_EQ(system(("read line <" + path_of(0)).c_str()), 0); });
  }
  EXPECT_TRUE(eventually([&] { return scheduler.stats().waiting_calls == 2; }));
  scheduler.start([&] { append_to(path_of(1)); }).join();
  EXPECT_EQ(write(gate, "\n\n\n\n", 4), 4);
  for (VirtualThread& caller : callers) caller.join();
  close(gate);
}

TEST_F(HookedCalls, ClientsThatLogAndOffloadACallThatLogsAllFinish) {
  std::mutex logger;
  const auto log = [&] {
    const std::scoped_lock held(logger);
    append_to(path_of(0));
  };
  run_many(300, [&](int) {
    log();
    offload(log);
  });
  EXPECT_EQ(std::filesystem::file_size(path_of(0)), 600U);
}

TEST_F(HookedCalls, AWriteToAFileIsOneCallOnTheThreadsOwnCarrier) {
  run_many(1, [&](int) {
    const int file = open(path_of(0).c_str(), O_WRONLY | O_CREAT, 0600);
    const std::uint32_t calls = detail::Carrier::current()->heartbeat().call_sequence() / 2;
    {
      const PinGuard pin;  // so that it does not yield at the end of its slice
      for (int count = 0; count < 100; ++count) EXPECT_EQ(write(file, "x", 1), 1);
    }
    EXPECT_EQ(detail::Carrier::current()->heartbeat().call_sequence() / 2, calls + 100);
    close(file);
  });
}

TEST_F(HookedCalls, APinnedThreadThatGoesFromOneQuickCallToTheNextHoldsUpNobody) {
  constexpr int kNeighbours = 50;
  std::atomic<int> finished = 0;
  run_many(1 + kNeighbours, [&](int self) {
    if (self > 0) {
      for (int turn = 0; turn < 20; ++turn) usleep(100);
      ++finished;
      return;
    }
    const PinGuard pin;
    const int file = open(path_of(0).c_str(), O_RDONLY | O_CREAT, 0600);
    while (finished < kNeighbours) EXPECT_EQ(read_byte(file), 0);
    close(file);
  });
}

TEST_F(HookedCalls, AWaitOnAProcessSharedSemaphoreLetsItsPosterRun) {
  sem_t semaphore;
  ASSERT_EQ(sem_init(&semaphore, 1, 0), 0);
  run_many(2, [&](int self) { EXPECT_EQ(self == 0 ? sem_wait(&semaphore) : sem_post(&semaphore), 0); });
}

TEST_F(HookedCalls, NoThreadGetsAPluginBeforeItsConstructorHasFinished) {
  run_many(10, [](int) {
    void* plugin = dlopen(PROGRAM_FOLDER "/libslow_plugin.so", RTLD_NOW);
    ASSERT_NE(plugin, nullptr);
    EXPECT_TRUE(*static_cast<const bool*>(dlsym(plugin, "is_ready")));
  });
}

}  // namespace
}  // namespace bobbin::test
