#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/vthread/scheduler.hpp>

namespace bobbin::test {

/// A thread of either kind. Its destructor requests a stop and joins. A Cancelled that leaves the body ends it quietly.
class AnyThread {
 public:
  AnyThread() = default;
  explicit AnyThread(VirtualThread thread) : virtual_(std::move(thread)) {}
  explicit AnyThread(std::function<void()> body_for_platform_thread);

  void join();
  void request_stop();

 private:
  VirtualThread virtual_;
  std::jthread platform_;
};

enum class ThreadKind { kPlatform, kOneCarrier, kTwoCarriers, kMixed };

void PrintTo(ThreadKind kind, std::ostream* out);

/// The fixture of a test that has to hold on every kind of thread:
///
///     class MutexTest : public test::OnEveryThreadKind {};
///     BOBBIN_ON_EVERY_THREAD_KIND(MutexTest);
///     TEST_P(MutexTest, Excludes) { auto thread = start([] { ... }); }
class OnEveryThreadKind : public testing::TestWithParam<ThreadKind> {
 protected:
  /// Starts a thread of the kind under test. For kMixed, they are virtual and platform by turns.
  [[nodiscard]] AnyThread start(std::function<void()> body);

  /// start(), then join.
  void run(std::function<void()> body) { start(std::move(body)).join(); }

 private:
  // No spares, so that a test on one carrier hangs if a wait fails to park.
  Scheduler scheduler_{{.name = "test", .carriers = GetParam() == ThreadKind::kOneCarrier ? 1U : 2U, .max_spares = 0}};
  std::atomic<unsigned> started_{0};
};

}  // namespace bobbin::test

#define BOBBIN_ON_EVERY_THREAD_KIND(suite)                                                            \
  INSTANTIATE_TEST_SUITE_P(                                                                           \
      On, suite,                                                                                      \
      testing::Values(::bobbin::test::ThreadKind::kPlatform, ::bobbin::test::ThreadKind::kOneCarrier, \
                      ::bobbin::test::ThreadKind::kTwoCarriers, ::bobbin::test::ThreadKind::kMixed),  \
      testing::PrintToStringParamName())
