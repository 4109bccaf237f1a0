// Each script of calls prints the same under the hooks as on plain libc.

#include <cstdio>
#include <string>
#include <tuple>

#include <gmock/gmock.h>

namespace bobbin::test {
namespace {

std::string output_of(const std::string& program, const std::string& place, const std::string& script) {
  FILE* pipe = popen(("'" PROGRAM_FOLDER "/" + program + "' " + place + " " + script).c_str(), "r");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  EXPECT_EQ(pclose(pipe), 0) << program;
  return output;
}

class PosixMeaning : public testing::TestWithParam<std::string> {};

TEST_P(PosixMeaning, IsKept) {
  const std::string expected = output_of("plain_script", "thread", GetParam());
  ASSERT_THAT(expected, testing::EndsWith("end: " + GetParam() + "\n"));
  for (const char* place : {"thread", "pool", "virtual"}) {
    EXPECT_EQ(output_of("hooked_script", place, GetParam()), expected) << "on: " << place;
  }
}

INSTANTIATE_TEST_SUITE_P(Of, PosixMeaning,
                         testing::Values("pipes", "stream_sockets", "datagrams", "connections", "files", "polling",
                                         "sleeps", "children", "lookups", "mutexes", "other_locks"),
                         [](const auto& script) { return script.param; });

}  // namespace
}  // namespace bobbin::test
