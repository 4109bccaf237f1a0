#include <mutex>
#include <shared_mutex>
#include <thread>

#include <gmock/gmock.h>

#include <bobbin/diag/thread_dump.hpp>
#include <bobbin/sync/latch.hpp>

#include "fixture.hpp"

namespace bobbin::test {
namespace {

TEST(HookedDumpDeathTest, ListsADeadlockOfStandardLocksAcrossBothKindsOfThread) {
  const auto deadlock = [] {
    std::mutex first;
    std::shared_mutex second;
    Latch both_hold(2);
    const auto cross = [&](auto& held, auto& wanted) {
      const std::scoped_lock lock(held);
      both_hold.count_down();
      both_hold.wait();
      wanted.lock();
    };
    start_virtual_thread([&] { cross(first, second); }).detach();
    std::thread([&] { cross(second, first); }).detach();
    std::string dump;
    static_cast<void>(eventually([&] { return (dump = thread_dump()).find("1 deadlock") != std::string::npos; }));
    std::cerr << dump;
    std::_Exit(0);
  };
  EXPECT_EXIT(deadlock(), testing::ExitedWithCode(0),
              testing::AllOf(testing::HasSubstr("1 deadlock"), testing::HasSubstr("a pthread mutex"),
                             testing::HasSubstr("a pthread rwlock")));
}

}  // namespace
}  // namespace bobbin::test
