#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <iostream>
#include <system_error>
#include <thread>

#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "support/refused_call.hpp"
#include "support/residence.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

constexpr std::uint32_t kInstallGuard = 102;

struct ParkResult {
  std::size_t parked = 0;
  std::size_t mappings = 0;
  std::string refusal;
};

// Parks up to `count` threads at once, and then lets them end.
ParkResult park_threads(std::size_t count) {
  ParkResult result;
  std::atomic<std::size_t> began = 0;
  Latch go_on(1);
  Scheduler scheduler(two_carriers());
  try {
    for (; result.parked < count; ++result.parked) {
      scheduler
          .start([&] {
            const StopShield shield;
            ++began;
            go_on.wait();
          })
          .detach();
    }
  } catch (const std::system_error& error) {
    result.refusal = error.what();
  }
  EXPECT_TRUE(eventually([&] { return began == result.parked; }));
  std::thread([&] { result.mappings = mapping_count(); }).join();  // which takes mappings itself
  go_on.count_down();
  return result;
}

TEST(HeavyScaleTest, AMillionGuardedThreadsParkAtOnce) {
  BOBBIN_SKIP_IN_FALLBACK();
  const std::size_t count = 1'000'000;
  const ParkResult result = park_threads(count);
  if (result.parked < count) {
    EXPECT_FALSE(uses_guard_regions()) << result.refusal;
    EXPECT_THAT(result.refusal, testing::HasSubstr("vm.max_map_count"));
  } else if (uses_guard_regions()) {
    EXPECT_LT(result.mappings, 1000U);
  }
}

TEST(HeavyScaleDeathTest, WithoutGuardRegionsTheMapLimitIsNamedAndGuardsCanBeTurnedOff) {
  BOBBIN_SKIP_IN_FALLBACK();
  const std::size_t too_many =
      detail::parse_positive(detail::read_system_file("/proc/sys/vm/max_map_count")).value() / 2;
  if (too_many > 600'000) GTEST_SKIP() << "vm.max_map_count allows more threads than a test should start";
  const auto park_with_guard = [&](const char* guard) {
    set_variable("BOBBIN_STACK_GUARD", guard);
    const ParkResult result = park_threads(too_many);
    std::cerr << (result.parked == too_many ? "all parked" : result.refusal);
    std::_Exit(result.parked > too_many * 9 / 10 && park_threads(100).parked == 100 ? 0 : 1);
  };
  EXPECT_EXIT(park_with_guard("mprotect"), testing::ExitedWithCode(0),
              "vm.max_map_count is [0-9]+; raise it with sysctl, or set BOBBIN_STACK_GUARD=off");
  EXPECT_EXIT(park_with_guard("off"), testing::ExitedWithCode(0), "all parked");
}

[[gnu::no_sanitize_address]] void touch_64_kib_of_stack(const void*& middle) {
  std::array<volatile char, 65536> frame;
  for (std::size_t offset = 0; offset < frame.size(); offset += 1024) frame[offset] = 1;
  middle = reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(frame.data()) + 32768);
}

TEST(HeavyScaleTest, TheMemoryOfEndedThreadsGoesBack) {
  // How much freed memory malloc keeps depends on what lies above it, and malloc_trim() shrinks only the first arena.
  if (!detail::kSanitized) mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no other thread has started
  Scheduler scheduler(two_carriers());
  const std::size_t most_switched = uses_guard_regions() ? 50'000 : 25'000;
  const std::size_t count = is_fallback() ? scaled(10'000) : most_switched;
  std::vector<const void*> touched(count);
  Latch all_touched(static_cast<std::ptrdiff_t>(count));
  const std::size_t baseline = resident_bytes();
  run_threads(scheduler, count, [&](std::size_t self) {
    touch_64_kib_of_stack(touched[self]);
    EXPECT_TRUE(is_in_memory(touched[self]));
    all_touched.count_down();
    all_touched.wait();
  });
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(touched, is_in_memory); }));
  if (detail::kSanitized) return;
  // Those pages may have gone while their threads waited at the latch, and so before the rest of their stacks.
  const auto is_rest_back = [&] {
    malloc_trim(0);
    return resident_bytes() < baseline + (count * 65536 / 100);
  };
  EXPECT_TRUE(eventually(is_rest_back)) << resident_bytes() << " bytes are resident, from " << baseline;
}

TEST(ScaleTest, AStageMayDestroyTheExecutorOfATaskWhoseStackCannotBeGuarded) {
  BOBBIN_SKIP_IN_FALLBACK();
  if (!uses_guard_regions()) {
    GTEST_SKIP() << "only guard regions are made as late as a thread's beginning";
  }
  for (const std::size_t limit : {kUnbounded, std::size_t{1}}) {
    Scheduler scheduler(one_carrier());
    auto executor = std::make_unique<VirtualThreadExecutor>(VirtualThreadExecutorOptions{
        .max_concurrency = limit, .thread = {.stack_size = 2 << 20}, .scheduler = &scheduler});
    Latch refusing(1);
    Latch attached(1);
    const auto holder = scheduler.start({.stack_size = 2 << 20}, [&] {  // it takes the one that comes guarded
      EXPECT_TRUE(refuse_call(SYS_madvise, ENOMEM, kInstallGuard));
      EXPECT_TRUE(refuse_call(SYS_mprotect, ENOMEM, PROT_NONE));
      {
        const PinGuard pin;
        refusing.count_down();
        attached.wait();
      }
      sleep_until_stopped();
    });
    refusing.wait();
    auto ran = executor->submit([] { return true; }).exceptionally([&](const std::exception_ptr& /*failure*/) {
      executor.reset();
      return false;
    });
    attached.count_down();
    EXPECT_FALSE(ran.get());
  }
}

TEST(ScaleTest, TenThousandSleepsOverlap) {
  const std::size_t count = scaled(10'000);
  std::atomic<std::size_t> woken = 0;
  ManualClock clock;
  Scheduler scheduler(two_carriers());
  std::vector<VirtualThread> sleepers(count);
  for (VirtualThread& sleeper : sleepers) {
    sleeper = scheduler.start([&] {
      this_thread::sleep_for(500ms);
      ++woken;
    });
  }
  clock.wait_for_timers(count);
  clock.advance(499ms);
  EXPECT_EQ(woken, 0U);
  clock.advance(1ms);
  for (VirtualThread& sleeper : sleepers) sleeper.join();
  EXPECT_EQ(woken, count);
}

TEST(ScaleTest, AnIdleSchedulerUsesUnderAHundredthOfACoreAndWakesForNewWork) {
  Scheduler scheduler({.carriers = 4});
  const auto parked = scheduler.start([] { this_thread::sleep_for(1h); });
  run_threads(scheduler, 20, [](std::size_t) { this_thread::sleep_for(1ms); });
  const std::chrono::nanoseconds before = cpu_time();
  std::this_thread::sleep_for(5s);
  EXPECT_LT(cpu_time() - before, 50ms);
  EXPECT_TRUE(scheduler.start([] {}).join_for(1min));
}

}  // namespace
}  // namespace bobbin::test
