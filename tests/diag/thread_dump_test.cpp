#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/format.h>

#include <bobbin/net/tcp_listener.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/sync/shared_mutex.hpp>
#include <bobbin/vthread/task_scope.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/platform_thread.hpp"
#include "diag/dumps.hpp"
#include "support/residence.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr int kLineOfLatchWait = __LINE__ + 1;
void wait_at_latch(Latch& latch) { latch.wait(); }

TEST(ThreadDumpTest, ShowsBothKindsOfThreadWithTheirWaitAndItsFileAndLine) {
  Latch latch(1);
  ThreadPool pool({.name = "a pool with a long name"});
  pool.execute([&] { wait_at_latch(latch); });
  const auto thread = start_virtual_thread({.name = "guest"}, [&] { wait_at_latch(latch); });
  const auto are_there = [](const Dump& dump) {
    const DumpedThread worker = dump.named("a pool with a long name-thread-1");
    return is_waiting(dump.named("guest")) && is_waiting(worker) && is_in(worker, "wait_at_latch") &&
           is_in(dump.named("guest"), "wait_at_latch");
  };
  dump_when(are_there);
  this_thread::sleep_for(50ms);
  const Dump dump = dump_when(are_there);
  latch.count_down();

  const DumpedThread guest = dump.named("guest");
  const DumpedThread worker = dump.named("a pool with a long name-thread-1");
  EXPECT_EQ(guest.id, std::to_string(thread.id()));
  EXPECT_TRUE(guest.is_virtual);
  EXPECT_EQ(guest.container, "<root>");
  EXPECT_FALSE(worker.is_virtual);
  EXPECT_THAT(worker.container, StartsWith("a pool with a long name/ThreadPool@"));
  for (const DumpedThread& waiter : {guest, worker}) {
    EXPECT_EQ(waiter.state, "WAITING");
    EXPECT_EQ(waiter.blocker, fmt::format("a latch at {}", fmt::ptr(&latch)));
    EXPECT_GE(waiter.millis, 50);
    EXPECT_THAT(waiter.stack, testing::Contains(fmt::format("bobbin::test::wait_at_latch(thread_dump_test.cpp:{})",
                                                            kLineOfLatchWait)));
  }
}

TEST(ThreadDumpTest, ShowsTheStacksOfACompactedThreadAndOfOneThatWaitsForACarrier) {
  BOBBIN_SKIP_IN_FALLBACK();
  Scheduler scheduler(one_carrier());
  std::atomic<const void*> frame = nullptr;
  const auto compacted = scheduler.start({.name = "compacted", .compact = true}, [&] {
    frame = __builtin_frame_address(0);
    sleep_until_stopped();
  });
  ASSERT_TRUE(eventually([&] { return frame != nullptr && !is_in_memory(frame); }));
  Latch latch(1);
  const auto runnable = scheduler.start({.name = "runnable"}, [&] { wait_at_latch(latch); });
  dump_when([](const Dump& seen) { return is_waiting(seen.named("runnable")); });
  const auto spinner = scheduler.start([&] {
    latch.count_down();
    spin_until_stopped();
  });
  const Dump dump = dump_when([](const Dump& seen) { return seen.named("runnable").state == "RUNNABLE"; });
  EXPECT_TRUE(is_in(dump.named("compacted"), "sleep_until_stopped"));
  EXPECT_TRUE(is_in(dump.named("runnable"), "wait_at_latch"));
}

// Has a task of `waiters` wait for a mutex until `dumped` opens or `delay` passes, and then reuses the mutex's memory.
void contend_and_reuse(ExecutorService& waiters, Duration delay, Latch& has_waiter, Latch& dumped) {
  alignas(Mutex) std::array<std::byte, sizeof(Mutex)> memory{};
  Mutex& mutex = *new (memory.data()) Mutex;
  mutex.lock();
  auto waiter = waiters.submit([&mutex] { const std::lock_guard guard(mutex); });
  EXPECT_TRUE(eventually_queued(&mutex, 1));
  has_waiter.count_down();
  static_cast<void>(dumped.wait_for(delay));
  mutex.unlock();
  waiter.join();
  memory.fill(std::byte{0x55});
  dumped.wait();
}

// Returns whether the dump names a holder for any waiter.
bool expect_no_holder_but(std::uint64_t holder, const Dump& dump) {
  bool has_holder = false;
  for (const DumpedThread& thread : dump.threads) {
    if (!thread.blocker.starts_with("a mutex") || thread.waits_for.empty()) continue;
    if (thread.status.find("which passes to") != std::string::npos) continue;  // found by address, and not read
    EXPECT_THAT(thread.waits_for, testing::AnyOf(std::to_string(holder), thread.id)) << thread.status;
    has_holder = true;
  }
  return has_holder;
}

TEST(ThreadDumpTest, TakesNoHolderFromTheMemoryOfALockThatHasBeenDestroyed) {
  const auto spinner = start_virtual_thread(spin_until_stopped);  // its stack takes a dump a tick of the clock
  auto virtual_threads = virtual_thread_per_task_executor();
  ThreadPool pool({.core_size = 1});
  for (ExecutorService* waiters : std::array<ExecutorService*, 2>{&virtual_threads, &pool}) {
    for (const Duration delay : std::array<Duration, 6>{Duration::forever(), 200us, 400us, 800us, 1600us, 3200us}) {
      Latch has_waiter(1);
      Latch dumped(1);
      auto holder = start_virtual_thread([&] { contend_and_reuse(*waiters, delay, has_waiter, dumped); });
      has_waiter.wait();
      dump_when(
          [&](const Dump& dump) { return expect_no_holder_but(holder.id(), dump) || delay != Duration::forever(); });
      dumped.count_down();
      holder.join();
    }
  }
}

TEST(ThreadDumpTest, ShowsTheStackOfABusyThreadAndGivesTheProgramItsSignalBack) {
  const auto programs_handler = +[](int) {};
  const auto usual = std::signal(SIGURG, programs_handler);
  const auto spinner = start_virtual_thread({.name = "spinner"}, spin_until_stopped);
  const Dump dump = dump_when([](const Dump& seen) { return is_in(seen.named("spinner"), "spin_until_stopped"); });
  EXPECT_THAT(dump.named("spinner").stack, has_frame("run_thread"));
  EXPECT_NE(dump.named("spinner").carrier, "");
  EXPECT_EQ(std::signal(SIGURG, usual), programs_handler);
}

// Its buffer is where a search for the frame pointer meets the return addresses of earlier calls.
int poll_beneath_stale_frames(int descriptor) {
  [[maybe_unused]] std::array<volatile char, 2000> never_written;
  pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
  return poll(&watched, 1, -1);
}

void format_and_poll(int descriptor, std::atomic<int>& result) {
  detail::set_kernel_thread_name(fmt::format("{}ler", "pol"));
  result = poll_beneath_stale_frames(descriptor);
}

TEST(ThreadDumpTest, ReadsABlockedThreadThatKnowsNothingOfBobbinWithoutDisturbingIt) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  std::atomic<int> result = 0;
  std::thread poller(format_and_poll, ends[0], std::ref(result));
  const auto is_polling = [](const Dump& dump) {
    return dump.named("poller").state == "BLOCKED" && is_in(dump.named("poller"), "poll_beneath_stale_frames");
  };
  dump_when(is_polling);
  const Strings stack = dump_when(is_polling).named("poller").stack;
  close(ends[1]);
  poller.join();
  close(ends[0]);

  EXPECT_EQ(result, 1);
  const auto frame = std::ranges::find_if(stack, [](const std::string& text) { return text.starts_with("bobbin::"); });
  ASSERT_GE(stack.end() - frame, 2);
  EXPECT_THAT(frame[0], HasSubstr("poll_beneath_stale_frames"));
  EXPECT_THAT(frame[1], HasSubstr("format_and_poll"));
}

[[gnu::noinline]] std::uintptr_t own_return_address() {
  return reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
}

// The frame's size is not in its prologue, and it is full of what looks like saved frame pointers and return addresses.
[[gnu::noinline]] void read_beneath_false_frames(int descriptor, std::size_t words) {
  auto* const frames = static_cast<volatile std::uintptr_t*>(__builtin_alloca(words * sizeof(std::uintptr_t)));
  for (std::size_t i = 0; i < words; ++i) frames[i] = own_return_address();
  char byte = 0;
  EXPECT_EQ(syscall(SYS_read, descriptor, &byte, 1), 0);
}

[[gnu::noinline]] void call_through_a_pointer(int descriptor) {
  const volatile auto function = &read_beneath_false_frames;
  const volatile std::size_t words = 4;
  detail::set_kernel_thread_name("reader");
  function(descriptor, words);
  close(descriptor);
}

TEST(ThreadDumpTest, ReturnAddressesOfEarlierCallsDoNotEndABlockedThreadsStack) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  std::thread reader(call_through_a_pointer, ends[0]);
  const Dump dump = dump_when([](const Dump& seen) {
    return seen.named("reader").state == "BLOCKED" && is_in(seen.named("reader"), "read_beneath_false_frames");
  });
  close(ends[1]);
  reader.join();
  EXPECT_THAT(dump.named("reader").stack, has_frame("call_through_a_pointer"));
}

TEST(ThreadDumpTest, NamesTheOwnerOfALockOfAThreadAndOfAFuture) {
  SharedMutex lock;
  const std::scoped_lock held(lock);
  auto executor = virtual_thread_per_task_executor({.thread = {.name = "producer"}});
  auto future = executor.submit(sleep_until_stopped);
  auto reader = start_virtual_thread({.name = "reader"}, [&] { static_cast<void>(lock.try_lock_shared_for(1h)); });
  const auto joiner = start_virtual_thread({.name = "joiner"}, [&] { reader.join(); });
  const auto consumer = start_virtual_thread({.name = "consumer"}, [&] { future.wait(); });
  const Dump dump = dump_when([](const Dump& seen) {
    return std::ranges::none_of(Strings{"reader", "joiner", "consumer"},
                                [&](const std::string& name) { return seen.named(name).waits_for.empty(); });
  });
  reader.request_stop();
  executor.shutdown_now();

  EXPECT_EQ(dump.named("reader").waits_for, std::to_string(this_thread::id()));
  EXPECT_EQ(dump.named("reader").state, "TIMED_WAITING");
  EXPECT_EQ(dump.named("joiner").waits_for, dump.named("reader").id);
  EXPECT_EQ(dump.named("consumer").waits_for, dump.named("producer").id);
  EXPECT_THAT(dump.deadlocks, IsEmpty());
}

TEST(ThreadDumpTest, NamesTheDescriptorThatAThreadWaitsFor) {
  auto listener = TcpListener::bind("127.0.0.1", 0);
  const auto acceptor = start_virtual_thread({.name = "acceptor"}, [&] { static_cast<void>(listener.accept()); });
  const Dump dump = dump_when([](const Dump& seen) { return is_waiting(seen.named("acceptor")); });
  EXPECT_EQ(dump.named("acceptor").blocker, fmt::format("descriptor {} to become readable", listener.native_handle()));
}

TEST(ThreadDumpTest, NestsScopesInTheExecutorOfTheirOwner) {
  auto executor = virtual_thread_per_task_executor({.name = "requests", .thread = {.name = "handler"}});
  executor.execute([] {
    TaskScope outer({.name = "outer"});
    auto first = outer.fork(sleep_until_stopped);
    TaskScope inner({.name = "inner"});
    auto second = inner.fork(sleep_until_stopped);
    inner.join();
  });
  const Dump dump =
      dump_when([](const Dump& seen) { return is_waiting(seen.named("inner")) && is_waiting(seen.named("outer")); });
  EXPECT_THAT(thread_dump(), ContainsRegex(R"(TaskScope "inner" of #[0-9]+ "handler", in "outer": 1 thread)"));
  executor.shutdown_now();

  EXPECT_THAT(dump.named("handler").container, StartsWith("requests/VirtualThreadExecutor@"));
  EXPECT_EQ(dump.named("outer").container_parent, dump.named("handler").container);
  EXPECT_EQ(dump.named("inner").container_parent, dump.named("outer").container);
  EXPECT_EQ(dump.named("inner").container_owner, dump.named("handler").id);
}

TEST(ThreadDumpTest, ShowsThreadsThatHaveNotBegunInTheirExecutor) {
  Scheduler scheduler(one_carrier());
  auto executor =
      virtual_thread_per_task_executor({.name = "late", .thread = {.name = "new"}, .scheduler = &scheduler});
  Latch spins(1);
  const auto spinner = scheduler.start([&] {
    spins.count_down();
    spin_until_stopped();
  });
  spins.wait();
  executor.execute([] {});
  const Dump dump = dump_when([](const Dump& seen) { return seen.named("new").status != "not yet begun"; });
  EXPECT_EQ(dump.named("new").status,
            fmt::format("not yet begun; max_spares leaves it no carrier but one that is stuck with #{}", spinner.id()));
  EXPECT_THAT(dump.named("new").container, StartsWith("late/"));
}

TEST(ThreadDumpTest, TextShowsEqualStacksOnce) {
  Latch latch(1);
  Scheduler scheduler(one_carrier());
  std::vector<VirtualThread> threads(scaled(1000));
  for (VirtualThread& thread : threads) thread = scheduler.start([&] { wait_at_latch(latch); });
  std::string text;
  EXPECT_TRUE(eventually([&] {
    return testing::Value(text = thread_dump(), HasSubstr(fmt::format("  {} virtual threads: #", threads.size()))) &&
           text.find("wait_at_latch") != std::string::npos;
  })) << text;
  EXPECT_EQ(text.find("wait_at_latch"), text.rfind("wait_at_latch"));
  EXPECT_THAT(text, ContainsRegex(fmt::format("and {} more\n    for [^:]+: waiting for a latch at {}",
                                              threads.size() - 12, fmt::ptr(&latch))));
}

TEST(ThreadDumpTest, NamesStayText) {
  const std::string name = "\"}]\\\n\033[2J\xc2\x9b caf\xc3\xa9 \xf0\x9f\xa7\xb5";
  auto executor = virtual_thread_per_task_executor({.name = name, .thread = {.name = name + "\xff"}});
  executor.execute(sleep_until_stopped);
  const Dump dump = dump_when([&](const Dump& seen) { return is_waiting(seen.named(name + "\xef\xbf\xbd")); });
  const std::string text = thread_dump();
  executor.shutdown_now();
  EXPECT_THAT(dump.named(name + "\xef\xbf\xbd").container, StartsWith(name));
  for (const char* unsafe : {"\033", "\xc2\x9b", "\xff", "\\\n"}) EXPECT_THAT(text + dump.text, Not(HasSubstr(unsafe)));
}

TEST(ThreadDumpTest, ShowsNoThreadTwiceAndNoDeadlockWhileMigratingThreadsPassALockAround) {
  Scheduler scheduler(two_carriers());
  Mutex lock;
  std::vector<VirtualThread> threads(40);
  for (VirtualThread& thread : threads) {
    thread = scheduler.start({.name = "contender", .compact = true}, [&] {
      for (;; this_thread::sleep_for(1ms)) {
        const std::scoped_lock held(lock);
        this_thread::yield();
      }
    });
  }
  for (int round = 0; round < 5; ++round) {
    const Dump dump(own_json_dump());
    std::set<std::string> ids;
    for (const DumpedThread& thread : dump.all_named("contender")) EXPECT_TRUE(ids.insert(thread.id).second);
    EXPECT_THAT(ids, Not(IsEmpty()));
    EXPECT_THAT(dump.deadlocks, IsEmpty());
  }
}

TEST(ThreadDumpTest, MissesNoLastingThreadWhileOthersComeAndGoAndMayBeCalledOnASmallStack) {
  Scheduler scheduler(two_carriers());
  Latch began(static_cast<std::ptrdiff_t>(scaled(500)));
  std::vector<VirtualThread> threads(scaled(500));
  for (VirtualThread& thread : threads) {
    thread = scheduler.start({.name = "lasting"}, [&] {
      began.count_down();
      for (;; this_thread::sleep_for(10ms)) {
        TaskScope scope;
        auto child = scope.fork([] { this_thread::yield(); });
        scope.join();
      }
    });
  }
  began.wait();
  for (int round = 0; round < 3; ++round) {
    std::string json;
    scheduler.start({.name = "caller", .stack_size = 64 << 10}, [&] { json = own_json_dump(); }).join();
    const Dump dump(json);
    EXPECT_EQ(dump.all_named("lasting").size(), threads.size());
    EXPECT_EQ(dump.all_named("caller").size(), 1U);
    EXPECT_THAT(dump.deadlocks, IsEmpty());
  }
}

}  // namespace
}  // namespace bobbin::test
