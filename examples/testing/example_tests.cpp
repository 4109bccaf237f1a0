// GoogleTest cases for code that uses bobbin. See docs/testing.md.

#include <atomic>
#include <chrono>
#include <exception>
#include <stdexcept>

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

namespace {

using namespace std::chrono_literals;

TEST(HeartbeatTest, ComesOnceAMinute) {
  bobbin::ManualClock clock;
  std::atomic<int> beats = 0;
  const auto heartbeat = bobbin::start_virtual_thread([&] {
    for (;; ++beats) bobbin::this_thread::sleep_for(1min);
  });

  clock.settle();  // it has begun to sleep
  clock.advance(59s);
  clock.settle();
  EXPECT_EQ(beats, 0);

  clock.advance(1s);
  clock.settle();  // it has woken, and gone back to sleep
  EXPECT_EQ(beats, 1);
}

class ConcurrentTest : public testing::Test {
 protected:
  ConcurrentTest() {
    bobbin::set_uncaught_handler([](const std::exception_ptr& error) {
      try {
        std::rethrow_exception(error);
      } catch (const std::exception& failure) {
        ADD_FAILURE() << "a thread threw: " << failure.what();
      } catch (...) {
        ADD_FAILURE() << "a thread threw";
      }
    });
  }
  ~ConcurrentTest() override { bobbin::set_uncaught_handler(nullptr); }
};

TEST_F(ConcurrentTest, AThreadThatThrowsFailsTheCase) {
  const auto throw_on_a_thread = [] {
    bobbin::start_virtual_thread([] { throw std::runtime_error("no stock"); }).join();
  };
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(throw_on_a_thread(), "a thread threw: no stock");
}

TEST(MutexDeathTest, UnlockingAnothersLockAborts) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  bobbin::Mutex mutex;
  EXPECT_DEATH(bobbin::start_virtual_thread([&] { mutex.unlock(); }).join(), "does not hold");
}

}  // namespace
