#include <mutex>

#include <bobbin/pool/scheduled_thread_pool.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/vthread/task_scope.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/clock.hpp"
#include "diag/children.hpp"
#include "diag/dump/deadlocks.hpp"
#include "diag/dumps.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

TEST(DeadlockTest, IsFoundAcrossBothKindsOfThreadThroughALockAndAFuture) {
  Mutex lock;
  auto executor = virtual_thread_per_task_executor({.thread = {.name = "helper"}});
  ThreadPool pool({.name = "pool"});
  const std::uint64_t worker = pool.submit([] { return this_thread::id(); }).get();
  pool.execute([&] {
    const std::scoped_lock held(lock);
    executor.submit([&] { lock.lock_interruptibly(); }).get();
  });
  const Dump dump = dump_when(has_deadlock);
  pool.shutdown_now();
  EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(std::to_string(worker), dump.named("helper").id)));
}

TEST(DeadlockTest, IsFoundBetweenAScopesOwnerAndOneOfItsForks) {
  Mutex lock;
  const auto owner = start_virtual_thread({.name = "owner"}, [&] {
    const std::scoped_lock held(lock);
    TaskScope scope({.name = "fork"});
    auto fork = scope.fork([&] { lock.lock_interruptibly(); });
    scope.join();
  });
  const Dump dump = dump_when(has_deadlock);
  EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(dump.named("owner").id, dump.named("fork").id)));
}

TEST(DeadlockTest, IsFoundOnACarrierThatBusyThreadsHoldInTurn) {
  Scheduler scheduler(one_carrier());
  Mutex lock;
  const auto owner = scheduler.start({.name = "owner"}, [&] {
    const std::scoped_lock held(lock);
    TaskScope scope({.name = "fork"});
    auto fork = scope.fork([&] { lock.lock_interruptibly(); });
    scope.join();
  });
  dump_when(has_deadlock);
  std::vector<VirtualThread> hogs(3);
  for (VirtualThread& hog : hogs) {
    hog = scheduler.start([] {
      const auto cpu_time = [] { return detail::read_clock(CLOCK_THREAD_CPUTIME_ID); };
      for (; !this_thread::stop_requested(); this_thread::yield()) {
        for (const auto end = cpu_time() + 80ms; cpu_time() < end;) continue;
      }
    });
  }
  const Dump dump = dump_when([](const Dump& seen) { return !seen.named("owner").held_up_by.empty(); });
  EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(dump.named("owner").id, dump.named("fork").id)));
}

TEST(DeadlockTest, ACycleWithATimeLimitIsNone) {
  Mutex lock;
  const auto owner = start_virtual_thread({.name = "owner"}, [&] {
    const std::scoped_lock held(lock);
    TaskScope scope({.name = "fork"});
    auto fork = scope.fork([&] { return lock.try_lock_for(1h); });
    scope.join();
  });
  const Dump dump = dump_when(
      [](const Dump& seen) { return !seen.named("fork").waits_for.empty() && is_waiting(seen.named("owner")); });
  EXPECT_THAT(dump.deadlocks, IsEmpty());
}

// Each of `threads` tasks waits for one more, which it gives to the same executor.
Dump dump_of_self_waiting(ExecutorService& executor, std::size_t threads) {
  Latch all_run(static_cast<std::ptrdiff_t>(threads));
  for (std::size_t i = 0; i < threads; ++i) {
    executor.execute([&] {
      this_thread::set_name("outer");
      all_run.arrive_and_wait();
      executor.submit([] {}).get();
    });
  }
  Dump dump = dump_when(has_deadlock);
  executor.shutdown_now();
  executor.close();
  return dump;
}

TEST(DeadlockTest, IsFoundInAnExecutorWhoseEveryThreadWaitsForATaskInItsQueue) {
  ThreadPool fixed({.name = "own", .core_size = 3});
  ScheduledThreadPool scheduled({.name = "own", .threads = 3});
  VirtualThreadExecutor limited({.name = "own", .max_concurrency = 3});
  for (ExecutorService* executor : std::initializer_list<ExecutorService*>{&fixed, &scheduled, &limited}) {
    const Dump dump = dump_of_self_waiting(*executor, 3);
    const std::vector<DumpedThread> outer = dump.all_named("outer");
    ASSERT_EQ(outer.size(), 3U);
    EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(outer[0].id, outer[1].id, outer[2].id)));
    EXPECT_THAT(outer[0].status, HasSubstr(R"(waiting for a future, whose task is queued in "own")"));
  }
}

TEST(DeadlockTest, APoolWithOneThreadThatCanGoOnIsInNone) {
  Latch gate(1);
  ThreadPool pool({.name = "own", .core_size = 2});
  pool.execute([&] { gate.wait(); });
  pool.execute([&] {
    this_thread::set_name("outer");
    pool.submit([] {}).get();
  });
  const Dump dump =
      dump_when([](const Dump& seen) { return seen.named("outer").status.find("queued in") != std::string::npos; });
  gate.count_down();
  EXPECT_THAT(dump.deadlocks, IsEmpty());
  pool.close();
}

// Thread i + 1 waits for thread `owners[i]`.
std::vector<std::vector<std::uint64_t>> cycles_among(const std::vector<std::uint64_t>& owners) {
  detail::Snapshot snapshot;
  for (const std::uint64_t owner : owners) {
    snapshot.threads.push_back(
        {.id = snapshot.threads.size() + 1, .state = detail::ThreadState::kWaiting, .owner = owner});
  }
  return detail::find_deadlocks(snapshot, [](const detail::ThreadSnapshot&) { return true; });
}

TEST(DeadlockTest, LeavesOutThoseWhoOnlyWaitForACycleHoweverLongTheChain) {
  EXPECT_THAT(cycles_among({4, 4, 2, 3, 0, 5, 7, 9, 8, 1}),
              UnorderedElementsAre(ElementsAre(2, 4, 3), ElementsAre(7), ElementsAre(8, 9)));
  std::vector<std::uint64_t> chain(scaled(200'000));
  for (std::size_t i = 0; i < chain.size(); ++i) chain[i] = i + 2;
  chain.back() = chain.size() - 1;
  EXPECT_THAT(cycles_among(chain), ElementsAre(ElementsAre(chain.size() - 1, chain.size())));
}

TEST(DeadlockTest, AWaiterThatHasBeenHandedItsLockAndIsYetToBeWokenIsNone) {
  const auto cycles_of_holder_that_waits_for = [](detail::WaitReason reason) {
    detail::Snapshot snapshot;
    snapshot.threads.push_back({.id = 1, .state = detail::ThreadState::kWaiting, .owner = 1});
    snapshot.threads.back().wait.reason = reason;
    return detail::find_deadlocks(snapshot, [](const detail::ThreadSnapshot&) { return true; });
  };
  EXPECT_THAT(cycles_of_holder_that_waits_for(detail::WaitReason::kMutex), IsEmpty());
  EXPECT_THAT(cycles_of_holder_that_waits_for(detail::WaitReason::kSharedMutex), IsEmpty());
  EXPECT_THAT(cycles_of_holder_that_waits_for(detail::WaitReason::kPthreadMutex), ElementsAre(ElementsAre(1)));
}

class StuckProgramTest : public WithChildren {
 protected:
  [[nodiscard]] Dump dump_of(const Child& program, const std::function<bool(const Dump&)>& holds) const {
    return dump_when(holds, [&] { return command({"dump", program.id(), "--format", "json"}).output; });
  }
};

TEST_F(StuckProgramTest, WithEveryCarrierPinnedTheDumpNamesTheLockItsOwnerItsWaitersAndTheirPins) {
  const Child& program = start({"pinned", "3"});
  const Dump dump = dump_of(program, [](const Dump& seen) {
    return has_deadlock(seen) && std::ranges::all_of(seen.all_named("waiter"), [](const DumpedThread& waiter) {
             return !waiter.waits_for.empty() && is_in(waiter, "Mutex::lock");
           });
  });
  const DumpedThread owner = dump.named("owner");
  const std::vector<DumpedThread> waiters = dump.all_named("waiter");
  ASSERT_EQ(waiters.size(), 3U);
  for (const DumpedThread& waiter : waiters) {
    EXPECT_THAT(waiter.blocker, AllOf(StartsWith("a mutex at 0x"), waiters[0].blocker));
    EXPECT_EQ(waiter.waits_for, owner.id);
    EXPECT_EQ(waiter.pinned_by, "a PinGuard");
    EXPECT_THAT(waiter.stack, has_frame("stuck_program.cpp:[0-9]+"));
  }
  EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(owner.id, owner.held_up_by)));
  EXPECT_THAT(
      command({"dump", program.id()}).output,
      AllOf(ContainsRegex(R"("owner" is [a-z ]+; max_spares leaves it no carrier but one that is stuck with #)"),
            ContainsRegex(R"(held by #[0-9]+ "owner"; pinned to "shop-[123]" by a PinGuard)")));
}

TEST_F(StuckProgramTest, AFreeLockIsAwaitedFromTheWaiterThatWasWokenToTakeIt) {
  const Child& program = start({"next-owner"});
  const Dump dump = dump_of(program, has_deadlock);
  const DumpedThread next = dump.named("next");
  const DumpedThread seller = dump.named("seller");
  const DumpedThread pinner = dump.named("pinner");
  EXPECT_EQ(seller.waits_for, next.id);
  EXPECT_THAT(seller.status, HasSubstr(", which passes to #" + next.id));
  EXPECT_EQ(next.held_up_by, pinner.id);
  EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(next.id, seller.id, pinner.id)));
}

TEST(DeadlockTest, AThreadIsHeldUpOnlyWhileNoCarrierCanComeFreeAndNoSpareStart) {
  using detail::ThreadState;
  detail::Snapshot snapshot;
  snapshot.carriers = {{.mounted = 2, .is_stuck = true}, {.mounted = 3, .is_stuck = true}};
  snapshot.threads.resize(3);
  for (std::size_t index = 0; index < 3; ++index) snapshot.threads[index].id = index + 1;
  const detail::ThreadSnapshot& ready = snapshot.threads[0];
  snapshot.containers[0].has_no_spare_left = true;
  snapshot.threads[1].state = ThreadState::kWaiting;
  snapshot.threads[2].state = ThreadState::kRunning;
  EXPECT_EQ(snapshot.holding_up(ready), 0U);
  snapshot.threads[2].state = ThreadState::kBlocked;
  EXPECT_EQ(snapshot.holding_up(ready), 2U);
  snapshot.containers[0].has_no_spare_left = false;
  EXPECT_EQ(snapshot.holding_up(ready), 0U);
}

TEST_F(StuckProgramTest, OfTwoThreadsThatLockInOppositeOrdersAmongAThousandTheDumpListsExactlyThatCycle) {
  const Child& program = start({"opposite-orders", std::to_string(scaled(1000))});
  const Dump dump =
      dump_of(program, [](const Dump& seen) { return has_deadlock(seen) && is_in(seen.named("pay"), "transfer"); });
  EXPECT_THAT(dump.deadlocks, ElementsAre(ElementsAre(dump.named("pay").id, dump.named("refund").id)));
  EXPECT_THAT(dump.named("pay").stack, has_frame(R"(^transfer\(stuck_program.cpp:[0-9]+\))"));
  EXPECT_THAT(command({"dump", program.id()}).output, ContainsRegex("1 deadlock\n.*\n\nDeadlock of 2 threads\n"));
}

TEST_F(StuckProgramTest, ACycleThroughAStaticsInitializerOrCallOnceIsADeadlockWithTheHooksOrWithout) {
  for (const bool has_hooks : {true, false}) {
    // ThreadSanitizer has its own guards and pthread_once, and without the hooks nothing tells who runs those.
    if (!has_hooks && detail::kThreadSanitizer) continue;
    link_hooks(has_hooks);
    for (const char* scene : {"static", "call-once"}) {
      SCOPED_TRACE(fmt::format("{}, hooks: {}", scene, has_hooks));
      const Dump dump = dump_of(start({scene}), has_deadlock);
      const std::string initializer = dump.named("initializer").id;
      EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(initializer, dump.named("user").id)));
      EXPECT_THAT(dump.named("user").status,
                  ContainsRegex("an initializer at 0x[0-9a-f]+, which runs on #" + initializer));
    }
  }
}

TEST_F(StuckProgramTest, ASlowCallOnceIsNoDeadlockForAWaiterThatIsInsideAnother) {
  link_hooks(detail::kThreadSanitizer);
  const Dump dump =
      dump_of(start({"slow-call-once"}), [](const Dump& seen) { return !seen.named("user").waits_for.empty(); });
  EXPECT_EQ(dump.named("user").waits_for, dump.named("initializer").id);
  EXPECT_THAT(dump.deadlocks, IsEmpty());
}

TEST_F(StuckProgramTest, AStdMutexHeldAcrossAWaitIsADeadlockIfNoSpareMayStart) {
  const Dump dump = dump_of(start({"std-mutex"}), has_deadlock);
  EXPECT_THAT(dump.named("second").status,
              ContainsRegex(R"(^blocked on a pthread mutex at 0x[0-9a-f]+, held by #[0-9]+ "first")"));
  EXPECT_THAT(dump.deadlocks, ElementsAre(UnorderedElementsAre(dump.named("second").id, dump.named("first").id)));
}

}  // namespace
}  // namespace bobbin::test
