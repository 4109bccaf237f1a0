// What C++ promises a thread, it has to promise a virtual one.

#include <cerrno>
#include <cfenv>
#include <exception>
#include <memory>

#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

TEST(OrdinaryCodeTest, EachThreadReadsItsOwnErrno) {
  Scheduler scheduler(one_carrier());
  run_threads(scheduler, 4, [](std::size_t self) {
    for (int i = 0; i < 50; ++i) {
      EXPECT_EQ(self % 2 == 0 ? close(-1) : chdir(""), -1);
      i % 2 == 0 ? this_thread::yield() : this_thread::sleep_for(50us);
      EXPECT_EQ(errno, self % 2 == 0 ? EBADF : ENOENT);
    }
  });
}

TEST(OrdinaryCodeTest, EachThreadRethrowsItsOwnException) {
  Scheduler scheduler(one_carrier());
  run_threads(scheduler, 3, [](std::size_t self) {
    EXPECT_EQ(std::current_exception(), nullptr);
    try {
      try {
        throw std::runtime_error(std::to_string(self));
      } catch (...) {
        this_thread::sleep_for(1ms);
        throw;
      }
    } catch (const std::runtime_error& error) {
      this_thread::yield();
      EXPECT_EQ(error.what(), std::to_string(self));
    }
    EXPECT_EQ(std::current_exception(), nullptr);
  });
}

// Parks with `depth` exceptions in flight.
void park_while_unwinding(int depth) {
  struct Unwound {
    ~Unwound() { park_while_unwinding(depth); }
    int depth;
  };
  this_thread::yield();
  const int in_flight = std::uncaught_exceptions();
  this_thread::sleep_for(1ms);
  EXPECT_EQ(std::uncaught_exceptions(), in_flight);
  if (in_flight == depth) return;
  try {
    const Unwound unwound{depth};
    throw std::runtime_error(std::to_string(in_flight));
  } catch (const std::runtime_error& error) {
    EXPECT_EQ(error.what(), std::to_string(in_flight));
  }
}

TEST(OrdinaryCodeTest, EachThreadCountsItsOwnUncaughtExceptions) {
  Scheduler scheduler(one_carrier());
  run_threads(scheduler, 4, [](std::size_t self) {
    EXPECT_EQ(std::uncaught_exceptions(), 0);
    park_while_unwinding(static_cast<int>(3 - self));
  });
}

TEST(OrdinaryCodeTest, EachThreadKeepsItsOwnRoundingMode) {
  Scheduler scheduler(one_carrier());
  constexpr std::array kModes{FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  run_threads(scheduler, kModes.size(), [&](std::size_t self) {
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    std::fesetround(kModes[self]);
    const volatile double one = 1;
    const volatile double third = one / 3;
    this_thread::sleep_for(1ms);
    EXPECT_EQ(std::fegetround(), kModes[self]);
    EXPECT_EQ(one / 3, third);
  });
}

TEST(OrdinaryCodeTest, APinnedThreadKeepsItsCarrierAndSoItsThreadLocals) {
  static thread_local std::size_t owner = 0;
  Scheduler scheduler(one_carrier());
  run_threads(scheduler, 3, [](std::size_t self) {
    const PinGuard pin;
    owner = self;
    this_thread::yield();
    this_thread::sleep_for(1ms);
    EXPECT_EQ(owner, self);
  });
}

#ifdef BOBBIN_ADDRESS_SANITIZER

void use_after_free() {
  auto number = std::make_unique<int>(1);
  const volatile int* dangling = number.get();
  start_virtual_thread([&] { number.reset(); }).join();
  std::_Exit(*dangling);
}

void overrun_a_local() {
  std::array<int, 4> numbers{};
  const volatile int* past_the_end = std::to_address(numbers.end());
  this_thread::sleep_for(1ms);
  std::_Exit(*past_the_end);
}

TEST(SanitizerDeathTest, PlantedMemoryFaultsAreCaught) {
  EXPECT_DEATH(start_virtual_thread(use_after_free).join(), "heap-use-after-free");
  EXPECT_DEATH(start_virtual_thread(overrun_a_local).join(), "stack-buffer-overflow");
}

#elif defined(BOBBIN_THREAD_SANITIZER)

void race() {
  static int shared = 0;
  std::atomic<int> arrived = 0;  // relaxed, so that it orders nothing
  Scheduler scheduler(two_carriers());
  run_threads(scheduler, 2, [&](std::size_t) {
    const int order = arrived.fetch_add(1, std::memory_order_relaxed);
    while (arrived.load(std::memory_order_relaxed) < 2 + order) {
    }
    ++shared;
    arrived.fetch_add(1, std::memory_order_relaxed);
    while (arrived.load(std::memory_order_relaxed) < 4) {
    }
  });
  std::_Exit(shared);
}

TEST(SanitizerDeathTest, APlantedRaceIsCaught) { EXPECT_DEATH(race(), "ThreadSanitizer: data race"); }

#endif

}  // namespace
}  // namespace bobbin::test
