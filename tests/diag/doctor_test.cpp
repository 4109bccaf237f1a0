#include <dlfcn.h>

#include "base/text.hpp"
#include "children.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class DoctorTest : public WithChildren {
 protected:
  // A busy machine can stall a carrier, so only the tests of stalls have them reported.
  Child& start_unpinned(std::vector<std::string> scene) {
    return start(std::move(scene), {"BOBBIN_PINNED_THRESHOLD_MS=3600000"});
  }

  /// The first report that matches `pattern`. The scene lasts, but may not get a CPU while the doctor samples.
  [[nodiscard]] std::string report_with(const Child& program, const std::string& pattern) const {
    Outcome outcome{};
    EXPECT_TRUE(eventually([&] {
      outcome = command({"doctor", program.id(), "--duration", "100ms"});
      return testing::Value(outcome.output, ContainsRegex(pattern));
    })) << outcome.output
        << outcome.errors;
    EXPECT_EQ(outcome.status, 1);
    std::string words;
    for (const std::string_view word : detail::split(outcome.output, " \n")) words.append(word).append(" ");
    return words;
  }
};

TEST_F(DoctorTest, AHealthyProgramGetsNoFindings) {
  const Outcome outcome = command({"doctor", start_unpinned({"healthy"}).id(), "--duration", "300ms"});
  EXPECT_THAT(outcome.output, testing::HasSubstr(": no findings.\n"));
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
}

TEST_F(DoctorTest, FindsAPoolTooSmallAndItsGrowingQueue) {
  EXPECT_THAT(
      report_with(start({"backlog"}), "pool-too-small.*queue-growing"),
      ContainsRegex(R"(2 findings.*"orders" Evidence: .* by Little's law, and it can have 2\. Cure: .*no limit)"));
}

TEST_F(DoctorTest, FindsAPoolTooLarge) {
  EXPECT_THAT(report_with(start({"oversized"}), "pool-too-large"), ContainsRegex("1 finding.*Little's law.*core_size"));
}

TEST_F(DoctorTest, FindsAnUnreachableMaximumUnlessToldToIgnoreIt) {
  const Child& program = start({"unreachable"});
  EXPECT_THAT(report_with(program, "max-size-unreachable"), ContainsRegex("max_size is 50.*more than 2 threads"));
  const Outcome ignored =
      command({"doctor", program.id(), "--duration", "1ms", "--ignore", "pinned,max-size-unreachable"});
  EXPECT_THAT(ignored.output, HasSubstr("no findings, and 1 ignored"));
  EXPECT_EQ(ignored.status, 0);
}

TEST_F(DoctorTest, FindsACachedPoolUnderAFlood) {
  EXPECT_THAT(report_with(start({"flood"}), "thread-flood"), ContainsRegex(R"(1 finding.*"cached".*max_size)"));
}

TEST_F(DoctorTest, FindsBlockingOnTheCommonPoolInBobbinAndInLibc) {
  EXPECT_THAT(report_with(start({"common-wait"}), "common-pool-blocked.*latch"), HasSubstr("managed_block()"));
  EXPECT_THAT(report_with(start({"common-sleep"}), "common-pool-blocked"), HasSubstr("as many as 1 at once"));
}

TEST_F(DoctorTest, FindsSilentDropsAndKeepsTheNameText) {
  EXPECT_THAT(report_with(start({"drops", "7"}), "silent-drops"),
              HasSubstr(R"(executor "a\"b\\c\n\x1b[2J�" Evidence: With DiscardPolicy, it has dropped 7 tasks)"));
}

TEST_F(DoctorTest, FindsAPinWithItsStack) {
  EXPECT_THAT(report_with(start({"pin"}), "pinned: thread.*wait_pinned"),
              ContainsRegex(R"("pinner" Evidence: It has held .* waiting for a latch \(pinned by a PinGuard\))"));
}

TEST_F(DoctorTest, FindsABlockingCallAndABusyLoopEachWithItsStackAndItsFix) {
  EXPECT_THAT(report_with(start({"blocked"}), "pinned: thread.*block_in_libc"), HasSubstr("offload() the call"));
  EXPECT_THAT(report_with(start({"busy"}), "pinned: thread.*monitored::spin"), HasSubstr("yield() in the loop"));
}

TEST_F(DoctorTest, FindsStoppedTasksThatGoOnEachPlaceWithItsStackAndItsFix) {
  const std::string report = report_with(start_unpinned({"ignored-stops", "3"}), "2 findings.*3\\s+stopped\\s+tasks");
  EXPECT_THAT(report,
              ContainsRegex(R"(stop-ignored: thread #[0-9]+ "a\\"b\\\\c\\n\\x1b[^:]*Evidence: Its task was asked )"
                            R"(to stop .* ago, and is still waiting for a mutex.*wait_for_lock.*lock_interruptibly)"));
  EXPECT_THAT(report, ContainsRegex("still blocked in a system call.*block_in_libc.*this_thread::deadline"));
}

TEST_F(DoctorTest, FindsVirtualThreadsUsedAsAPool) {
  EXPECT_THAT(report_with(start_unpinned({"virtual-pool", "6"}), "pooled-virtual-threads.* 6 virtual threads"),
              ContainsRegex("1 finding.*virtual_thread_per_task_executor"));
}

TEST_F(DoctorTest, FindsAThreadLocalThatEveryShortThreadBuiltAndFreed) {
  const std::size_t threads = scaled(100'000);
  const Child& program = start_unpinned({"local-buffers", std::to_string(threads)});
  EXPECT_THAT(report_with(program, "thread-local-cache"),
              ContainsRegex(fmt::format(R"(monitored_scenes\.cpp:[0-9]+ Evidence: {},000 virtual threads .* 64 KiB)",
                                        threads / 1000)));
  if (threads < 100'000) return;  // a sanitizer holds on to what is freed
  const std::string status = detail::read_system_file("/proc/" + program.id() + "/status");
  EXPECT_LT(std::stoul(status.substr(status.find("VmHWM:") + 6)), threads * 64 / 20) << "KiB at the peak";
}

TEST_F(DoctorTest, WeighsAThreadLocalWhoseMemoryIsHidden) {
  if (detail::kAddressSanitizer || detail::kThreadSanitizer) GTEST_SKIP() << "only glibc's heap can be weighed";
  EXPECT_THAT(report_with(start_unpinned({"local-table"}), "thread-local-cache.*[0-9]\\s+KiB\\s+and"),
              HasSubstr("immutable"));
}

TEST_F(DoctorTest, FindsAThreadLocalVariableThatEveryShortThreadBuilds) {
  BOBBIN_SKIP_IN_FALLBACK();
  EXPECT_THAT(report_with(start_unpinned({"native-table"}), "thread-local-cache.*frees\\s+6[0-9.]+\\s+KiB"),
              HasSubstr("the thread_local variables of the program"));
}

TEST_F(DoctorTest, NamesTheLibraryWhoseKeysCostEveryShortThread) {
  BOBBIN_SKIP_IN_FALLBACK();
  if (dlopen("libcrypto.so.3", RTLD_LAZY) == nullptr) GTEST_SKIP() << "this machine has no OpenSSL 3";
  EXPECT_THAT(report_with(start_unpinned({"random-bytes"}), "thread-local-cache"),
              ContainsRegex("the pthread keys of [^ ]*libcrypto.so.3 "));
}

TEST_F(DoctorTest, FindsCallsThatWaitForASlotAndTopShowsThem) {
  const Child& program = start({"long-calls", "7"});
  EXPECT_THAT(report_with(program, "spares-exhausted"),
              ContainsRegex(R"("shop".* 2 blocking calls under way, 5 calls waited.*max_spares)"));
  EXPECT_THAT(command({"top", program.id(), "--interval", "1ms", "--count", "1"}).output,
              ContainsRegex("SPARES .* 1 +[0-2]/2 +0 +2 +5  shop"));
}

TEST_F(DoctorTest, BadInputIsAnErrorAndNoReport) {
  const Outcome unknown = command({"doctor", "1", "--ignore", "pins"});
  EXPECT_THAT(unknown.errors, HasSubstr(R"(--ignore has "pins", but the findings are: pool-too-small)"));
  EXPECT_EQ(unknown.status, 2);
  const Outcome absent = command({"doctor", start({"no-executor"}).id()});
  EXPECT_THAT(absent.errors, HasSubstr("has no control socket"));
  EXPECT_EQ(absent.status, 2);
}

using TopTest = DoctorTest;

TEST_F(TopTest, ShowsExecutorsAndStuckCarriers) {
  const Outcome top = command({"top", start({"every-event"}).id(), "--interval", "1ms", "--count", "2"});
  EXPECT_EQ(top.status, 0) << top.errors;
  EXPECT_THAT(top.output, ContainsRegex(R"(^process .* 1/1 +1 +0/0 .* full \(ThreadPool\).*stuck.* shop-1.*process )"));
  EXPECT_THAT(top.output, testing::Not(HasSubstr("\033")));
}

}  // namespace
}  // namespace bobbin::test
