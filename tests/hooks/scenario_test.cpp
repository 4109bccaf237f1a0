// These also run with the hooks shared, and preloaded.

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "fixture.hpp"
#include "library/library.hpp"
#include "support/event_log.hpp"
#include "support/process.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

class HookScenario : public OnOneCarrier {
 protected:
  void expect_read_to_park(int (*reader)(int, std::size_t)) {
    const SocketPair sockets;
    ParkWatch watch;
    auto thread = start([&] {
      watch.begin();
      EXPECT_EQ(reader(sockets.near(), 4), 'x');
    });
    EXPECT_TRUE(watch.sees(detail::WaitReason::kReadable));
    run([&] { sockets.send_to_near(); });
    thread.join();
  }

  static constexpr int kThreads = 100;

  // Sleeps until every thread has got as far as the wait under test.
  void sleep_until_all_have_come() const {
    while (arrived_ < kThreads) std::this_thread::sleep_for(1ms);
  }

  std::atomic<int> arrived_{0};
};

TEST_F(HookScenario, ThreadsSleepWhileHoldingOneMutex) {
  std::mutex mutex;
  int finished = 0;
  run_many(kThreads, [&](int) {
    ++arrived_;
    const std::scoped_lock lock(mutex);
    const int before = finished;
    sleep_until_all_have_come();
    std::this_thread::yield();  // runs any thread that has got past the mutex
    finished = before + 1;
  });
  EXPECT_EQ(finished, kThreads);
}

TEST_F(HookScenario, AStaticInitializerThatSleepsRunsOnce) {
  int runs = 0;
  run_many(kThreads, [&](int) {
    ++arrived_;
    static const int value = (sleep_until_all_have_come(), ++runs);
    EXPECT_EQ(value, 1);
  });
  EXPECT_EQ(runs, 1);
}

TEST_F(HookScenario, ACallOnceThatSleepsRunsOnce) {
  std::once_flag once;
  int runs = 0;
  run_many(kThreads, [&](int) {
    ++arrived_;
    std::call_once(once, [&] {
      sleep_until_all_have_come();
      ++runs;
    });
    EXPECT_EQ(runs, 1);
  });
}

TEST_F(HookScenario, ASlowResolverHoldsUpNoOtherThread) {
  hold_lookups();
  // If the first lookup held the carrier, no second would begin, and this thread could not let them finish.
  auto releaser = start([] {
    EXPECT_TRUE(eventually([] { return lookups_begun() >= 2; }));
    let_lookups_finish();
  });
  run_many(kThreads, [](int index) {
    addrinfo hints{};
    hints.ai_family = AF_INET;
    addrinfo* answer = nullptr;
    ASSERT_EQ(getaddrinfo((std::to_string(index + 1) + ".test").c_str(), "80", &hints, &answer), 0);
    EXPECT_EQ(ntohl(reinterpret_cast<sockaddr_in*>(answer->ai_addr)->sin_addr.s_addr), INADDR_LOOPBACK + index);
    freeaddrinfo(answer);
  });
  releaser.join();
}

TEST_F(HookScenario, AReadInTheProgramParks) {
  expect_read_to_park([](int descriptor, std::size_t) { return static_cast<int>(read_byte(descriptor)); });
}

TEST_F(HookScenario, AReadInASharedLibraryParks) { expect_read_to_park(read_first_byte); }

TEST_F(HookScenario, AReadInALoadedOrAFortifiedLibraryParks) {
  for (const char* path : {PROGRAM_FOLDER "/libloaded_library.so", PROGRAM_FOLDER "/libfortified_library.so"}) {
    void* library = dlopen(path, RTLD_NOW);
    ASSERT_NE(library, nullptr) << path;
    expect_read_to_park(reinterpret_cast<decltype(&read_first_byte)>(dlsym(library, "read_first_byte")));
  }
}

TEST_F(HookScenario, CallsThatCannotParkUseNoMoreThanTheSparesAllowed) {
  constexpr std::size_t kMostSpares = 8;
  Scheduler scheduler({.carriers = 1, .max_spares = kMostSpares});
  EventLog log;
  std::atomic<bool> is_slow{true};
  std::atomic<std::size_t> finished{0};
  std::vector<VirtualThread> threads(scaled(2'000));
  for (VirtualThread& thread : threads) {
    thread = scheduler.start([&] {
      const timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000};
      while (is_slow) syscall(SYS_nanosleep, &pause, nullptr);
      ++finished;
    });
  }
  log.await([](const Event& event) { return event.kind == EventKind::kSpareCarrierFailed; });
  EXPECT_EQ(scheduler.stats().spares, kMostSpares);
  is_slow = false;
  for (VirtualThread& thread : threads) thread.join();
  EXPECT_EQ(finished, threads.size());
  EXPECT_TRUE(eventually([&] { return scheduler.stats().spares == 0; }));
}

}  // namespace
}  // namespace bobbin::test
