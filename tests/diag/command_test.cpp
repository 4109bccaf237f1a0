// The life of a program's control socket, and what the bobbin command makes of it.

#include <sys/stat.h>

#include <algorithm>
#include <regex>

#include "base/platform.hpp"
#include "diag/children.hpp"
#include "support/process.hpp"
#include "support/residence.hpp"
#include "support/waiting.hpp"

namespace bobbin::test {
namespace {

using std::filesystem::exists;
using std::filesystem::perms;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class ProcessCommandTest : public WithChildren {
 protected:
  [[nodiscard]] std::string complaint_about(const std::string& process, std::optional<uid_t> user = {}) const {
    const Outcome outcome = command({"dump", process}, user);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.output, "");
    return outcome.errors;
  }
};

TEST_F(ProcessCommandTest, TheSocketIsItsUsersAloneAndGoesAtExit) {
  Child& program = start({"parked"});
  EXPECT_EQ(std::filesystem::status(socket_of(program)).permissions(),
            perms::owner_read | perms::owner_write | perms::sticky_bit);  // which keeps systemd-tmpfiles away
  EXPECT_EQ(std::filesystem::status(socket_folder()).permissions(), perms::owner_all);
  EXPECT_EQ(program.finish(), 0) << program.errors();
  EXPECT_FALSE(exists(socket_of(program)));
}

class HeavyDumpTest : public WithChildren {};

TEST_F(HeavyDumpTest, ShowsAHundredThousandThreads) {
  // In the fallback each is a pthread, and the kernel's default pid_max is 32,768.
  const std::size_t most = is_fallback() ? 10'000 : 100'000;
  const std::string count = std::to_string(std::min(scaled(100'000), most));
  const std::string guards = uses_guard_regions() ? "BOBBIN_STACK_GUARD=auto" : "BOBBIN_STACK_GUARD=off";
  const Outcome dumped = command({"dump", start({"parked", count}, {guards}).id()});
  EXPECT_EQ(dumped.status, 0) << dumped.errors;
  EXPECT_THAT(dumped.output, HasSubstr("\n" + count + " virtual threads, "));
  EXPECT_THAT(dumped.output, ContainsRegex("await_order +[^\n]*stuck_program.cpp:[0-9]+"));
}

TEST_F(ProcessCommandTest, AForkedChildLeavesTheParentsSocket) {
  const Child& program = start({"forks"});
  EXPECT_THAT(command({"dump", program.id()}).output, HasSubstr("ThreadPool \"pool-1\": 0 threads"));
}

TEST_F(ProcessCommandTest, AChildThatIsForkedDuringAnAnswerFindsNoLockHeld) {
  const Child& program = start({"keeps-forking", "300"});
  EXPECT_EQ(command({"top", program.id(), "--interval", "1ms", "--count",
                     std::to_string(std::max<std::size_t>(scaled(50), 3))})
                .status,
            0);
  const std::size_t forks = program.errors().size();
  EXPECT_TRUE(eventually([&] { return program.errors().size() > forks + 1; }));
}

TEST_F(ProcessCommandTest, AProcessThatHasGivenUpRootStillHasStacks) {
  EXPECT_THAT(start({"setuid", std::to_string(kNobody)}, {"BOBBIN_CONTROL=off"}).errors(),
              ContainsRegex("await_order +[^\n]*stuck_program.cpp:[0-9]+"));
}

TEST_F(ProcessCommandTest, TheSocketOfAKilledProcessIsNotListedAndTheNextProcessRemovesIt) {
  Child& killed = start({"parked"});
  const std::string id = killed.id();
  const std::string stale = socket_of(killed);
  killed.signal(SIGKILL);
  killed.finish();
  ASSERT_TRUE(exists(stale));
  EXPECT_THAT(command({"ps"}).output, Not(HasSubstr(id)));
  EXPECT_EQ(complaint_about(id), "bobbin: there is no process " + id + "\n");
  start({"parked"});
  EXPECT_TRUE(eventually([&] { return !exists(stale); }));
}

TEST_F(ProcessCommandTest, AFolderThatOthersCanEnterIsNotUsed) {
  ASSERT_EQ(mkdir(socket_folder().c_str(), 0), 0);
  std::filesystem::permissions(socket_folder(), perms::all);
  const Child& program = start({"parked"}, {"BOBBIN_CONTROL=on"});
  EXPECT_FALSE(exists(socket_of(program)));
  EXPECT_THAT(program.errors(), HasSubstr("is not a folder of this user's alone"));
}

TEST_F(ProcessCommandTest, PsListsAProcessWithItsCountsAndItsCommandAsText) {
  const Child& program = start({"parked", "7", "\033[2J"}, {"BOBBIN_CARRIERS=1"});
  const Outcome listed = command({"ps"});
  EXPECT_EQ(listed.status, 0);
  EXPECT_THAT(listed.output,
              ContainsRegex(program.id() + R"( +[0-9.]+ +0 +[0-9]+ +[0-9]+ +7 +[0-9]+ .*parked 7 \\x1b\[2J)"));
}

TEST_F(ProcessCommandTest, AProcessWithoutASocketIsToldApart) {
  EXPECT_THAT(complaint_about(start({"no-executor"}).id()), HasSubstr("it does not use bobbin"));
  EXPECT_THAT(complaint_about(start({"parked"}, {"BOBBIN_CONTROL=off"}).id()), HasSubstr("has no control socket"));
  EXPECT_FALSE(exists(socket_folder()));
}

TEST_F(ProcessCommandTest, AStoppedProcessAndAThreadAreToldApart) {
  const Child& program = start({"parked"});
  const std::vector<std::string> threads = detail::list_folder("/proc/" + program.id() + "/task");
  EXPECT_THAT(complaint_about(threads.at(1)), HasSubstr("is a thread; its process is " + program.id()));
  program.signal(SIGSTOP);
  const std::string status = "/proc/" + program.id() + "/status";
  ASSERT_TRUE(eventually([&] { return testing::Value(detail::read_system_file(status), HasSubstr("(stopped)")); }));
  EXPECT_THAT(complaint_about(program.id()), HasSubstr("is stopped"));
}

TEST_F(ProcessCommandTest, AnotherUserIsDenied) {
  if (geteuid() != 0 || command({"--version"}, kNobody).status != 0) GTEST_SKIP() << "only root can be another user";
  EXPECT_THAT(complaint_about(start({"parked"}).id(), kNobody), StartsWith("bobbin: permission denied"));
}

// As in a rootless container. If the test runs as root, the program's namespace has no id for the one who asks.
TEST_F(ProcessCommandTest, AProcessInAUserNamespaceIsFoundAndAnswersTheHostsRoot) {
  std::filesystem::permissions(folder(), perms::all);
  const std::string program = folder() + "/program";  // where another user can reach it
  std::filesystem::copy_file(STUCK_PROGRAM, program);
  Launch launch{.words = {"/usr/bin/unshare", "--map-user=4321", "--map-group=4321", program, "parked"},
                .variables = {"BOBBIN_CONTROL_DIR=" + folder()}};
  if (geteuid() == 0) {
    launch.words.insert(launch.words.begin(), {"/usr/bin/setpriv", "--reuid=1234", "--regid=1234", "--clear-groups"});
  }
  const Child child(launch);
  ASSERT_TRUE(eventually([&] { return child.output() == "ready\n" || !child.errors().empty(); }));
  if (testing::Value(child.errors(), ContainsRegex("^(unshare|setpriv): |while loading shared libraries"))) {
    GTEST_SKIP() << "this machine cannot run it in a user namespace: " << child.errors();
  }
  EXPECT_TRUE(exists(fmt::format("{}/bobbin-4321/{}.sock", folder(), child.id())));
  const Outcome dumped = command({"dump", child.id()});
  EXPECT_THAT(dumped.output, StartsWith("Process " + child.id())) << dumped.errors;
}

TEST_F(ProcessCommandTest, DumpKeepsAnExistingFileUnlessToldOtherwise) {
  const std::string id = start({"parked"}).id();
  const std::string file = folder() + "/dump";
  EXPECT_EQ(command({"dump", id, "--output", file}).status, 0);
  EXPECT_THAT(command({"dump", id, "--format", "json", "--output", file}).errors, HasSubstr("--overwrite"));
  EXPECT_THAT(detail::read_system_file(file), StartsWith("Process " + id));
  EXPECT_EQ(command({"dump", id, "--format", "json", "--output", file, "--overwrite"}).status, 0);
  EXPECT_THAT(detail::read_system_file(file), StartsWith(R"({"threadDump": {"formatVersion": 1, "processId": ")" + id));
}

TEST_F(ProcessCommandTest, DumpThatCannotBeWrittenLeavesTheOldOne) {
  const std::string id = start({"parked"}).id();
  const std::string file = folder() + "/dump";
  ASSERT_EQ(command({"dump", id, "--output", file}).status, 0);
  const std::string before = detail::read_system_file(file);
  const Outcome outcome =
      run({.words = {"/bin/sh", "-c", R"(trap '' XFSZ; ulimit -f 1; exec "$@")", "sh", BOBBIN_COMMAND, "dump", id,
                     "--format", "json", "--output", file, "--overwrite"}});
  EXPECT_THAT(outcome.errors, HasSubstr("File too large"));
  EXPECT_EQ(detail::read_system_file(file), before);
}

TEST_F(ProcessCommandTest, DumpLeavesAReadOnlyFileAlone) {
  const std::string id = start({"parked"}).id();
  const std::string file = folder() + "/dump";
  ASSERT_EQ(command({"dump", id, "--output", file}).status, 0);
  std::filesystem::permissions(file, perms::owner_read);
  Launch launch{.words = {BOBBIN_COMMAND, "dump", id, "--format", "json", "--output", file, "--overwrite"}};
  if (geteuid() == 0) launch.words.insert(launch.words.begin(), {"/usr/bin/setpriv", "--bounding-set=-dac_override"});
  EXPECT_THAT(run(launch).errors, HasSubstr(file + ": Permission denied"));
  EXPECT_THAT(detail::read_system_file(file), StartsWith("Process " + id));
}

TEST_F(ProcessCommandTest, GdbListsVirtualThreadsAndTheirStacksLiveAndFromACoreFile) {
#if defined(BOBBIN_ADDRESS_SANITIZER) || defined(BOBBIN_THREAD_SANITIZER) || !defined(HAS_DEBUG_TYPES)
  GTEST_SKIP() << "the script reads the library's types, and a sanitizer's core file is terabytes";
#endif
  const std::string core = folder() + "/core";
  const auto gdb = [&](const std::vector<std::string>& rest) {
    Launch launch{.words = {"/usr/bin/env", "gdb", "-nx", "-batch", "-x", GDB_SCRIPT},
                  .variables = {"DEBUGINFOD_URLS="}};
    launch.words.insert(launch.words.end(), rest.begin(), rest.end());
    return run(launch);
  };
  const std::string print_each =
      "python [gdb.execute(f'bobbin print {one.id()} table_number') for one in virtual_threads() if not "
      "one.compacted_frames()]";
  const Outcome live = gdb({"-ex", "run", "-ex", "bobbin threads", "-ex", "bobbin bt", "-ex", print_each, "-ex",
                            "bobbin gcore " + core, "--args", STUCK_PROGRAM, "trap", "2"});
  const Outcome dead = gdb({"-ex", "bobbin threads", "-ex", "bobbin bt", "-ex", print_each, STUCK_PROGRAM, core});
  for (const Outcome& outcome : {live, dead}) {
    SCOPED_TRACE(outcome.errors);
    EXPECT_THAT(outcome.output, ContainsRegex(R"(#[0-9]+ "guest": waiting \(Sleep\))"));
    EXPECT_THAT(outcome.output, ContainsRegex(R"(#[0-9]+ "trapper\\u001b\[2J" on "shop-1": running)"));
    EXPECT_THAT(outcome.output, ContainsRegex("await_order.*await_order[^\n]* at [^\n]*stuck_program.cpp:[0-9]+"));
    EXPECT_THAT(outcome.output, ContainsRegex(R"("compacted"([^"]*sleep_nested){3}[^"]*run_thread)"));
    EXPECT_THAT(outcome.output, HasSubstr("raise"));
    const std::regex own_number(R"(table_number of #([0-9]+) = 10*\1\n)");
    EXPECT_EQ(std::distance(std::sregex_iterator(outcome.output.begin(), outcome.output.end(), own_number), {}), 3)
        << outcome.output;
  }
}

}  // namespace
}  // namespace bobbin::test
