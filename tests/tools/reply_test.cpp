// What the command makes of a process that answers wrongly.

#include <sys/socket.h>

#include <array>
#include <cmath>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>

#include "base/owned_descriptor.hpp"
#include "base/system_files.hpp"
#include "monitor/parse_reading.hpp"
#include "process/read_reply.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

std::string text_of_reply(std::string_view bytes) {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const detail::OwnedDescriptor command(ends[0], "cannot connect");
  const detail::OwnedDescriptor process(ends[1], "cannot accept");
  detail::write_all(process.get(), bytes, "cannot reply");
  shutdown(process.get(), SHUT_WR);
  return read_reply(7, command.get(), std::chrono::minutes(1));
}

auto complains(const std::string& words) {
  return testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(words));
}

TEST(Replies, TheTextIsAsLongAsTheHeadSays) {
  EXPECT_EQ(text_of_reply("ok 4\npong"), "pong");
  EXPECT_EQ(text_of_reply("ok 4\npong and more"), "pong");
  EXPECT_THAT([] { return text_of_reply("ok 4\npon"); }, complains("process 7 hung up"));
  EXPECT_THAT([] { return text_of_reply("error 2\nno"); }, complains("process 7 refused: no"));
}

TEST(Replies, ABrokenHeadIsNoReply) {
  for (const std::string& reply : std::initializer_list<std::string>{
           "ok\n", "ok \n", "ok 1x\n", "fine 0\n", "ok 18446744073709551616\n", "ok " + std::string(40, '0')}) {
    EXPECT_THAT([&] { return text_of_reply(reply); }, complains("not a reply")) << reply;
  }
}

TEST(Replies, ACountIsAWholeNumberThatFits) {
  const auto threads_in = [](const std::string& count) {
    const std::string queue = R"({"address":1,"items":1,"firstThread":1,"threads":)" + count + '}';
    return parse_observations(
               7, R"({"pins":[],"commonPoolWaits":[],"ignoredStops":[],"destructors":[],"queues":[)" + queue + "]}")
        .queues.at(0)
        .threads;
  };
  EXPECT_EQ(threads_in("0"), 0U);
  EXPECT_EQ(threads_in("18446744073709551615"), UINT64_MAX);
  for (const char* count : {"18446744073709551616", "1e30", "-1", "1.5"}) {
    EXPECT_THAT([&] { return threads_in(count); }, complains("cannot read the reply of process 7")) << count;
  }
}

TEST(Replies, AFigureBeyondAnyCountIsStillShown) {
  EXPECT_EQ(format_number(std::nextafter(100.0, 0.0)), "100");
  EXPECT_EQ(format_number(1e18), "1,000,000,000,000,000,000");
  EXPECT_EQ(format_number(2.5e30), "2.5e+30");
  EXPECT_EQ(format_number(INFINITY), "inf");
  EXPECT_EQ(format_number(NAN), "nan");
}

}  // namespace
}  // namespace bobbin::tool
