#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <bobbin/task/detail/work.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/failure.hpp"
#include "base/platform_thread.hpp"

namespace bobbin::detail {
namespace {

class UncaughtTest : public testing::Test {
 protected:
  void SetUp() override {
    set_uncaught_handler([this](std::exception_ptr error) { reported_ += describe(error) + ";"; });
  }
  void TearDown() override { set_uncaught_handler(nullptr); }

  static void report(const char* what) { report_uncaught(std::make_exception_ptr(Error(what))); }

  std::string reported_;
};

TEST_F(UncaughtTest, WorkReportsAFailureButNotACancellation) {
  const auto capture = std::make_shared<int>();
  make_work([capture] { throw Cancelled(); }).release()->run();
  make_work([capture] { throw Error("ran"); }).release()->run();
  make_work([capture] { FAIL(); }).release()->drop(std::make_exception_ptr(Error("dropped")));
  make_work([capture] { FAIL(); }).reset();
  EXPECT_EQ(reported_, "bobbin::Error: ran;bobbin::Error: dropped;");
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(UncaughtTest, TheDefaultPrintsOneLineWithTheThreadsName) {
  set_uncaught_handler(nullptr);
  std::uint64_t id = 0;
  testing::internal::CaptureStderr();
  start_platform_thread("odd\nname", [&] {
    id = this_thread::id();
    report("odd\x1b{}");
  }).join();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "bobbin: uncaught exception in thread #" + std::to_string(id) +
                                                        R"( "odd\nname": "bobbin::Error: odd\x1b{}")" + "\n");
}

TEST_F(UncaughtTest, IfTheHandlerThrowsBothArePrinted) {
  set_uncaught_handler([](std::exception_ptr) { throw Error("second"); });
  testing::internal::CaptureStderr();
  report("first");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::ContainsRegex("first\"\n.*second\"\n"));
}

TEST_F(UncaughtTest, TheHandlerIsShielded) {
  StopState stopped;
  stopped.request_stop(StopCause::kRequested);
  const StopBinding binding(&stopped);
  set_uncaught_handler([this](std::exception_ptr) { reported_ = this_thread::stop_requested() ? "stopped" : "calm"; });
  report("any");
  EXPECT_EQ(reported_, "calm");
  EXPECT_TRUE(this_thread::stop_requested());
}

TEST_F(UncaughtTest, AHandlerMayReplaceItself) {
  set_uncaught_handler([this, word = std::string(100, 'x')](std::exception_ptr) {
    set_uncaught_handler([this](std::exception_ptr) { reported_ += "new"; });
    reported_ = word;
  });
  report("one");
  report("two");
  EXPECT_EQ(reported_, std::string(100, 'x') + "new");
}

TEST_F(UncaughtTest, NoFailureIsLostWhileTheHandlerChanges) {
  std::atomic<int> handled{0};
  const auto count = [&](std::exception_ptr) { ++handled; };
  set_uncaught_handler(count);
  const auto report_and_replace = [&] {
    for (int round = 0; round < 1000; ++round) {
      report("any");
      set_uncaught_handler(count);
    }
  };
  std::jthread other(report_and_replace);
  report_and_replace();
  other.join();
  EXPECT_EQ(handled, 2000);
}

}  // namespace
}  // namespace bobbin::detail
