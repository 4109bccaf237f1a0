// What is a thread's own is a virtual thread's own, without the hooks.

#include <arpa/inet.h>
#include <dlfcn.h>
#include <pthread.h>
#include <resolv.h>

#include <clocale>
#include <fstream>
#include <iostream>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <thread>

#include <bobbin/bobbin.hpp>

#include "base/system_files.hpp"
#include "support/residence.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

constexpr std::size_t kThreads = 100;

/// Runs `before(i)` on each of many threads, waits until all have, and runs `after(i)`.
void meet_between(const std::function<void(std::size_t)>& before, const std::function<void(std::size_t)>& after) {
  Scheduler scheduler(two_carriers());
  Latch all(kThreads);
  run_threads(scheduler, kThreads, [&](std::size_t self) {
    before(self);
    all.arrive_and_wait();
    this_thread::yield();
    after(self);
  });
}

TEST(IdentityTest, ThreadsThatAreAliveTogetherHaveDifferentIdsWhichTheyKeep) {
  std::vector<std::thread::id> ids(kThreads);
  meet_between([&](std::size_t self) { ids[self] = std::this_thread::get_id(); },
               [&](std::size_t self) { EXPECT_EQ(ids[self], std::this_thread::get_id()); });
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), kThreads);
}

thread_local std::string own_text = "new";

TEST(IdentityTest, EachHasItsOwnThreadLocalsAndLibcsBuffers) {
  std::vector<const char*> texts(kThreads);
  meet_between(
      [&](std::size_t self) {
        EXPECT_EQ(std::exchange(own_text, std::to_string(self)), "new");
        texts[self] = inet_ntoa({htonl(static_cast<std::uint32_t>(self))});  // NOLINT(concurrency-mt-unsafe)
      },
      [&](std::size_t self) {
        EXPECT_EQ(own_text, std::to_string(self));
        EXPECT_EQ(texts[self], "0.0.0." + own_text);
      });
}

TEST(IdentityTest, EachHasItsOwnLocale) {
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const auto locale_of = [&](std::size_t self) { return self % 2 == 0 ? plain : LC_GLOBAL_LOCALE; };
  meet_between([&](std::size_t self) { uselocale(locale_of(self)); },
               [&](std::size_t self) { EXPECT_EQ(uselocale(nullptr), locale_of(self)); });
  freelocale(plain);
}

TEST(IdentityTest, AThreadLocalAndAKeysValueAreDestroyedOnceOnTheirThreadBeforeItIsJoined) {
  static std::atomic<std::size_t> destroyed = 0;
  struct Counted {
    ~Counted() {
      this_thread::sleep_for(100us);
      if (owner == this_thread::id()) ++destroyed;
    }
    std::uint64_t owner = this_thread::id();
  };
  std::array<pthread_key_t, 40> keys{};  // glibc keeps the first 32 apart
  for (pthread_key_t& key : keys) {
    ASSERT_EQ(pthread_key_create(&key, [](void* value) { delete static_cast<Counted*>(value); }), 0);
  }
  destroyed = 0;
  meet_between(
      [&](std::size_t) {
        [[maybe_unused]] static thread_local const Counted counted;
        for (const pthread_key_t key : {keys.front(), keys.back()}) pthread_setspecific(key, new Counted);
      },
      [&](std::size_t) {
        EXPECT_EQ(static_cast<Counted*>(pthread_getspecific(keys.back()))->owner, this_thread::id());
      });
  EXPECT_EQ(destroyed, 3 * kThreads);
  for (const pthread_key_t key : keys) pthread_key_delete(key);
}

TEST(IdentityTest, ARecursiveMutexOfGlibcsAdmitsOneOfACarriersThreads) {
  Scheduler scheduler(one_carrier());
  std::recursive_mutex mutex;
  run_threads(scheduler, 1, [&](std::size_t) {
    const std::scoped_lock held(mutex);
    start_virtual_thread([&] { EXPECT_FALSE(mutex.try_lock()); }).join();
    const std::scoped_lock again(mutex);
  });
}

TEST(IdentityTest, TheNextThreadOnAStackSeesNothingOfTheLast) {
  static constinit thread_local int own = 7;
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, nullptr), 0);
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const auto check_and_overwrite = [&] {
    EXPECT_EQ(std::exchange(own, 8), 7);
    EXPECT_EQ(pthread_getspecific(key), nullptr);
    EXPECT_EQ(uselocale(plain), LC_GLOBAL_LOCALE);
    EXPECT_EQ(dlerror(), nullptr);  // NOLINT(concurrency-mt-unsafe): it is the thread's own
    EXPECT_EQ(_res.options, 0U);
    int cancellation = -1;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    EXPECT_EQ(cancellation, PTHREAD_CANCEL_ENABLE);
    pthread_setspecific(key, &own);
    EXPECT_EQ(dlopen("no such library", RTLD_NOW), nullptr);
    EXPECT_EQ(res_init(), 0);
  };
  Scheduler scheduler(one_carrier());
  run_threads(scheduler, 1, [&](std::size_t) {
    for (int round = 0; round < 40; ++round) start_virtual_thread(check_and_overwrite).join();
  });
  pthread_key_delete(key);
  freelocale(plain);
}

// The parameter is a plug-in, whose variable starts at 42. One has its TLS in the block, and the other on the heap.
class PluginTest : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(With, PluginTest, testing::Values("initial-exec", "global-dynamic"));

TEST_P(PluginTest, ItsThreadLocalsAreNewOnThreadsThatBeganBeforeItWasLoadedAndOnLaterOnes) {
  void* plugin = nullptr;
  Mutex lock;
  const auto count_up = [&](std::size_t /*self*/) {
    {
      const std::scoped_lock held(lock);
      if (plugin == nullptr)
        plugin = dlopen((std::string(PROGRAM_FOLDER "/libplugin-") + GetParam() + ".so").c_str(), RTLD_NOW);
    }
    ASSERT_NE(plugin, nullptr);
    auto* next = reinterpret_cast<int (*)()>(dlsym(plugin, "next_number"));
    EXPECT_EQ(next(), 42);
    this_thread::yield();
    EXPECT_EQ(next(), 43);
    int cancellation = -1;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);  // a newly created block must not keep this
    EXPECT_EQ(cancellation, PTHREAD_CANCEL_ENABLE);
  };
  meet_between([](std::size_t) {}, count_up);
  meet_between(count_up, [](std::size_t) {});
  EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(plugin, "destroyed_count"))(), 2 * kThreads);
  dlclose(plugin);
}

TEST(IdentityTest, SetgidReachesEveryCarrierWhateverItRuns) {
  Scheduler scheduler(two_carriers());
  const auto spinner = scheduler.start(spin_until_stopped);
  run_threads(scheduler, 10, [](std::size_t) { EXPECT_EQ(setgid(getgid()), 0); });
  EXPECT_EQ(setgid(getgid()), 0);
}

TEST(IdentityTest, PthreadExitUnwindsAndEndsOneThreadOfEitherKind) {
  std::atomic<int> unwound = 0;
  const auto leave = [&] {
    const std::shared_ptr<void> guard(nullptr, [&](void*) { ++unwound; });
    pthread_exit(nullptr);
  };
  Scheduler scheduler(one_carrier());
  ThreadPool pool({.core_size = 1});
  VirtualThreadExecutor tasks({.scheduler = &scheduler});
  for (int round = 0; round < 3; ++round) {
    scheduler.start(leave).join();
    for (ExecutorService* executor : std::initializer_list<ExecutorService*>{&pool, &tasks}) {
      EXPECT_THROW(executor->submit(leave).get(), Error);
      EXPECT_EQ(executor->submit([] { return 7; }).get(), 7);
    }
  }
  EXPECT_EQ(unwound, 9);
}

// NOLINTBEGIN(concurrency-mt-unsafe)
TEST(IdentityDeathTest, ExitFromAForkEndsTheProcessThoughAStaticExecutorAwaitsItsScope) {
  const auto exit_in_fork = [] {
    static VirtualThreadExecutor tasks;
    tasks
        .submit([] {
          TaskScope scope;
          static_cast<void>(scope.fork([] { std::exit(3); }));
          scope.join();
        })
        .get();
  };
  EXPECT_EXIT(exit_in_fork(), testing::ExitedWithCode(3), "");
}

TEST(IdentityDeathTest, SoDoesExitFromAForkThatItsOwnersStaticHandleCancels) {
  const auto exit_in_fork = [] {
    static Latch is_stored(1);
    static const VirtualThread owner = start_virtual_thread([] {
      TaskScope scope;
      static_cast<void>(scope.fork([] {
        is_stored.wait();
        std::exit(3);
      }));
      scope.join();
    });
    is_stored.count_down();
    sleep_until_stopped();
  };
  EXPECT_EXIT(exit_in_fork(), testing::ExitedWithCode(3), "");
}

struct Noisy {
  ~Noisy() { static_cast<void>(std::fputs(name, stderr)); }

  const char* name = "";
};

thread_local Noisy noisy;

TEST(IdentityDeathTest, ExitDestroysTheThreadLocalsOfItsCallerAlone) {
  const auto exit_beside_another = [] {
    auto& scheduler = *new Scheduler(one_carrier());
    scheduler
        .start([] {
          noisy.name = "sleeper";
          sleep_until_stopped();
        })
        .detach();
    scheduler
        .start([] {
          noisy.name = "caller";
          std::exit(0);
        })
        .join();
  };
  EXPECT_EXIT(exit_beside_another(), testing::ExitedWithCode(0), "^caller$");
}
// NOLINTEND(concurrency-mt-unsafe)

// Returns how many bytes of stack it has used, which is at least `bytes`.
[[gnu::noinline, gnu::no_sanitize_address]] std::size_t use_stack(std::size_t bytes) {
  std::array<volatile char, 16'384> frame;
  frame.front() = 1;
  return (frame.size() * static_cast<std::size_t>(frame.front())) +
         (bytes > frame.size() ? use_stack(bytes - frame.size()) : 0);
}

TEST(StackSizeTest, IsAPthreadsUnlessAThreadAnExecutorAScopeOrASchedulerSaysOtherwise) {
  pthread_attr_t attributes;
  std::size_t usual = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &usual);
  const std::size_t large = 4 * usual;
  const auto use_most_of = [](std::size_t size) {
    return [size] { EXPECT_GE(use_stack(size / 8 * 7), size / 8 * 7); };
  };
  start_virtual_thread(use_most_of(usual)).join();
  start_virtual_thread({.stack_size = large}, use_most_of(large)).join();
  VirtualThreadExecutor({.thread = {.stack_size = large}}).submit(use_most_of(large)).get();
  Scheduler({.stack_size = large}).start(use_most_of(large)).join();
  TaskScope scope({.stack_size = large});
  static_cast<void>(scope.fork(use_most_of(large)));
  scope.join();
}

TEST(StackSizeTest, AStackIsKeptFromHugePages) {
  if (detail::read_system_file("/sys/kernel/mm/transparent_hugepage/enabled").empty())
    GTEST_SKIP() << "this kernel has none";
  std::uintptr_t frame = 0;
  start_virtual_thread([&] { frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }).join();
  std::ifstream mappings("/proc/self/smaps");
  bool holds_frame = false;
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream words(line);
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    if (words >> std::hex >> start && words.get() == '-' && words >> end) holds_frame = frame >= start && frame < end;
    if (!holds_frame || !line.starts_with("VmFlags:")) continue;
    EXPECT_THAT(line, testing::HasSubstr(" nh"));
    return;
  }
  FAIL() << "the stack is in no mapping";
}

TEST(ContextDeathTest, TheSettingChoosesTheKindWhichDumpsAndMetricsName) {
  const auto print_with = [](const char* setting) {
    set_variable("BOBBIN_CONTEXT", setting);
    try {
      start_virtual_thread([] {}).join();
      std::cerr << thread_dump() << metrics_text();
    } catch (const std::invalid_argument& error) {
      std::cerr << error.what();
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(print_with("pthread"), testing::ExitedWithCode(0),
              R"(are pthreads, the fallback, because BOBBIN_CONTEXT says so.*bobbin_context_info\{kind="pthread"\} 1)");
  const char* const switched = R"(threads are switched.*bobbin_context_info\{kind="switched"\} 1)";
  EXPECT_EXIT(print_with("auto"), testing::ExitedWithCode(0),
              detail::kSanitized ? "because the program has a sanitizer" : switched);
  EXPECT_EXIT(print_with("switched"), testing::ExitedWithCode(0),
              detail::kSanitized ? "but the program has a sanitizer" : switched);
  EXPECT_EXIT(print_with("fibres"), testing::ExitedWithCode(0), "BOBBIN_CONTEXT.*switched");
}

}  // namespace
}  // namespace bobbin::test
