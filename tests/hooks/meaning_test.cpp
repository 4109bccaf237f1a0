// Each script of calls prints the same under the hooks as on plain libc.

#include <sys/syscall.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <thread>

#include <gmock/gmock.h>

#include "support/refused_call.hpp"

namespace bobbin::test {
namespace {

std::string output_of(const std::string& program, const std::string& place, const std::string& script) {
  FILE* pipe = popen(("'" PROGRAM_FOLDER "/" + program + "' " + place + " " + script).c_str(), "r");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  EXPECT_EQ(pclose(pipe), 0) << program;
  return output;
}

void expect_same_output(const std::string& script) {
  const std::string expected = output_of("plain_script", "thread", script);
  ASSERT_THAT(expected, testing::EndsWith("end: " + script + "\n"));
  for (const char* place : {"thread", "pool", "virtual"}) {
    EXPECT_EQ(output_of("hooked_script", place, script), expected) << "on: " << place;
  }
}

class PosixMeaning : public testing::TestWithParam<std::string> {};

TEST_P(PosixMeaning, IsKept) { expect_same_output(GetParam()); }

TEST(PosixMeaningInASandbox, IsKeptWithoutPreadv2) {
  std::thread([] {
    if (!refuse_call(SYS_preadv2, ENOSYS) || !refuse_call(SYS_pwritev2, ENOSYS)) {
      GTEST_SKIP() << "this machine has no seccomp filters";
    }
    expect_same_output("pipes");
    expect_same_output("files");
  }).join();
}

INSTANTIATE_TEST_SUITE_P(Of, PosixMeaning,
                         testing::Values("pipes", "stream_sockets", "datagrams", "connections", "files", "polling",
                                         "sleeps", "children", "lookups", "mutexes", "other_locks"),
                         [](const auto& script) { return script.param; });

}  // namespace
}  // namespace bobbin::test
