#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

#include "diag/dumps.hpp"
#include "support/thread_kinds.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

class SetNameTest : public OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(SetNameTest);

TEST_P(SetNameTest, ADumpSeesOneWholeNameOrAnotherWhileTheThreadRenamesItself) {
  const std::string first(100, 'a');
  const std::string second(120, 'b');
  std::atomic<std::uint64_t> id = 0;
  const AnyThread thread = start([&] {
    for (bool is_first = true; !this_thread::stop_requested(); is_first = !is_first) {
      this_thread::set_name(is_first ? first : second);
      EXPECT_EQ(this_thread::name(), is_first ? first : second);
      id = this_thread::id();
    }
  });
  ASSERT_TRUE(eventually([&] { return id != 0; }));
  for (int round = 0; round < 3; ++round) {
    const Dump dump(own_json_dump());
    EXPECT_EQ(dump.named(first).id + dump.named(second).id, std::to_string(id));
  }
}

TEST(NameOfTaskTest, APoolsThreadGetsItsOwnNameBackAfterEachTask) {
  const auto expect_restored = [](ExecutorService& pool) {
    const std::string own = pool.submit(this_thread::name).get();
    const auto rename_and_throw = [] {
      this_thread::set_name("request 1");
      this_thread::set_name("request 1, again");
      throw std::runtime_error("failed");
    };
    pool.submit(rename_and_throw).exceptionally([](const std::exception_ptr&) {}).get();
    EXPECT_EQ(pool.submit(this_thread::name).get(), own);
    return own;
  };
  ThreadPool plain({.name = "plain", .core_size = 1});
  EXPECT_EQ(expect_restored(plain), "plain-thread-1");
  dump_when([](const Dump& seen) { return is_waiting(seen.named("plain-thread-1")); });
  WorkStealingPool stealing({.name = "stealing", .parallelism = 1});
  EXPECT_EQ(expect_restored(stealing), "stealing-thread-1");
  const auto naming_factory = [](std::function<void()> worker) {
    return std::thread([worker = std::move(worker)] {
      this_thread::set_name("from the factory");
      worker();
    });
  };
  ThreadPool custom({.core_size = 1, .thread_factory = naming_factory});
  EXPECT_EQ(expect_restored(custom), "from the factory");
}

}  // namespace
}  // namespace bobbin::test
