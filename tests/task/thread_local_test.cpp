#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/thread_local.hpp>

#include "support/gate.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin {
namespace {

struct DestructorHook : detail::Immovable {
  ~DestructorHook() {
    if (on_destroy) on_destroy();
  }

  std::function<void()> on_destroy;
};

class ThreadLocalTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(ThreadLocalTest);

TEST_P(ThreadLocalTest, EachThreadBuildsAndKeepsItsOwnValue) {
  std::atomic<int> built{0};
  ThreadLocal<std::uint64_t> local([&] {
    ++built;
    return this_thread::id();
  });
  run([] {});
  std::array<test::AnyThread, 8> threads;
  for (test::AnyThread& thread : threads) {
    thread = start([&] {
      const std::uint64_t* mine = &local.get();
      this_thread::yield();
      EXPECT_EQ(&local.get(), mine);
      EXPECT_EQ(*mine, this_thread::id());
    });
  }
  for (test::AnyThread& thread : threads) thread.join();
  EXPECT_EQ(built, 8);
}

TEST_P(ThreadLocalTest, AFailedBuildIsTriedAgain) {
  int attempts = 0;
  ThreadLocal<int> local([&] { return ++attempts == 1 ? throw std::runtime_error("not yet") : attempts; });
  run([&] {
    EXPECT_THROW(local.get(), std::runtime_error);
    EXPECT_EQ(local.get(), 2);
  });
}

TEST_P(ThreadLocalTest, ValuesGoNewestFirst) {
  std::array<ThreadLocal<DestructorHook>, 3> locals;
  std::string order;
  run([&] {
    for (const std::size_t which : {1U, 2U, 0U})
      locals[which].get().on_destroy = [&, which] { order += std::to_string(which); };
  });
  EXPECT_EQ(order, "021");
}

TEST_P(ThreadLocalTest, ADestructorMayWaitInAStoppedThreadAndJoinWaitsForIt) {
  ThreadLocal<DestructorHook> local;
  bool finished = false;
  auto thread = start([&] {
    local.get().on_destroy = [&] {
      this_thread::sleep_for(std::chrono::milliseconds(2));
      finished = true;
    };
    test::sleep_until_stopped();
  });
  thread.request_stop();
  thread.join();
  EXPECT_TRUE(finished);
}

TEST_P(ThreadLocalTest, ADestructorFindsItsOwnValueAndMayBuildOthers) {
  ThreadLocal<DestructorHook> late;
  ThreadLocal<DestructorHook> local;
  bool late_one_destroyed = false;
  run([&] {
    local.get().on_destroy = [&, self = &local.get()] {
      late.get().on_destroy = [&] { late_one_destroyed = true; };
      EXPECT_EQ(&local.get(), self);
    };
  });
  EXPECT_TRUE(late_one_destroyed);
}

TEST_P(ThreadLocalTest, AValueMayOwnItsThreadLocal) {
  auto local = std::make_unique<ThreadLocal<DestructorHook>>();
  run([&] { local->get().on_destroy = [&] { local.reset(); }; });
  EXPECT_EQ(local, nullptr);
}

TEST_P(ThreadLocalTest, DestroyingItDestroysOnlyTheCallersValue) {
  std::optional<ThreadLocal<DestructorHook>> local(std::in_place);
  std::string destroyed;
  test::Gate used;
  test::Gate replaced;
  auto thread = start([&] {
    local->get().on_destroy = [&] { destroyed += "theirs "; };
    used.open();
    replaced.wait();
    EXPECT_FALSE(local->get().on_destroy);  // a new ThreadLocal, though at the same address
  });
  used.wait();
  local->get().on_destroy = [&] { destroyed += "mine "; };
  local.emplace();
  EXPECT_EQ(destroyed, "mine ");
  replaced.open();
  thread.join();
  EXPECT_EQ(destroyed, "mine theirs ");
}

TEST_P(ThreadLocalTest, ALongLivedThreadDoesNotKeepValuesOfDeadThreadLocals) {
  const auto counted = std::make_shared<int>();
  run([&] {
    ThreadLocal<int> lasting;
    lasting.get() = 7;
    for (int round = 0; round < 100; ++round) {
      auto local = std::make_unique<ThreadLocal<std::shared_ptr<int>>>();
      local->get() = counted;
      run([&] { local.reset(); });
    }
    EXPECT_LT(counted.use_count(), 33);
    EXPECT_EQ(lasting.get(), 7);
  });
  EXPECT_EQ(counted.use_count(), 1);
}

TEST(ThreadLocalArgumentTest, AnEmptyInitialFunctionIsRefused) {
  EXPECT_THROW(ThreadLocal<int>{nullptr}, std::invalid_argument);
}

}  // namespace
}  // namespace bobbin
