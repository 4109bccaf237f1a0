#include "diag/control/control_server.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <thread>

#include "diag/children.hpp"
#include "diag/control/control_address.hpp"
#include "diag/control/requests.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using detail::OwnedDescriptor;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::size_t kLongReply = std::size_t{16} << 20U;  // far more than a socket buffers

class ControlServerTest : public WithChildren {
 protected:
  ~ControlServerTest() override {
    shutdown(listener_.descriptor(), SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
  }

  void serve(detail::ControlLimits limits = {.request_time = 1h, .reply_time = 1h}) {
    const auto respond = [](std::string_view request) {
      if (request == "long") return std::string(kLongReply, 'x');
      return request == "ping" ? std::string("pong") : detail::answer_request(request);
    };
    thread_ = std::thread([=, this] { detail::ControlServer(listener_, respond, limits).run(); });
  }

  [[nodiscard]] OwnedDescriptor client_that_sends(std::string_view bytes) const {
    OwnedDescriptor client(detail::connect_to_path(path_), "cannot connect");
    send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return client;
  }

  static bool await(const OwnedDescriptor& client, short events) {
    pollfd watched{.fd = client.get(), .events = events, .revents = 0};
    return poll(&watched, 1, 60'000) == 1;
  }

  static std::string reply_to(const OwnedDescriptor& client) {
    std::string reply;
    std::array<char, 65536> chunk{};
    for (ssize_t size = 0; await(client, POLLIN) && (size = read(client.get(), chunk.data(), chunk.size())) > 0;) {
      reply.append(chunk.data(), static_cast<std::size_t>(size));
    }
    return reply;
  }

  [[nodiscard]] std::string ask(std::string_view bytes) const { return reply_to(client_that_sends(bytes)); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = socket_folder() + "/test.sock";
  detail::ControlListener listener_{path_};
  std::thread thread_;
};

TEST_F(ControlServerTest, AnswersRubbishWithAnErrorAndGoesOn) {
  serve();
  EXPECT_THAT(ask(std::string("\033[2J\0\xff\n", 7)), HasSubstr(R"(knows no request "\x1b[2J\x00\xff")"));
  EXPECT_THAT(ask("\n"), StartsWith("error "));
  EXPECT_THAT(ask("dump yaml\n"), HasSubstr("text or json"));
  EXPECT_THAT(ask(std::string(5000, 'x')), HasSubstr("one line of at most 1024 bytes"));
  static_cast<void>(client_that_sends("long\n"));
  static_cast<void>(client_that_sends("pi"));
  EXPECT_EQ(ask("ping\n"), "ok 4\npong");
}

TEST_F(ControlServerTest, ClientsThatStallKeepNobodyWaitingAndCanStillFinish) {
  serve();
  const OwnedDescriptor slow_to_ask = client_that_sends("pi");
  const OwnedDescriptor slow_to_read = client_that_sends("long\n");
  ASSERT_TRUE(await(slow_to_read, POLLIN));
  EXPECT_EQ(ask("ping\n"), "ok 4\npong");
  send(slow_to_ask.get(), "ng\n", 3, MSG_NOSIGNAL);
  EXPECT_EQ(reply_to(slow_to_ask), "ok 4\npong");
  EXPECT_GT(reply_to(slow_to_read).size(), kLongReply);
}

TEST_F(ControlServerTest, DropsAClientThatTakesTooLongToAsk) {
  serve({.request_time = 10ms});
  EXPECT_THAT(ask("pi"), HasSubstr("took too long"));
}

TEST_F(ControlServerTest, DropsAClientThatTakesTooLongToRead) {
  serve({.request_time = 1h, .reply_time = 10ms});
  const OwnedDescriptor client = client_that_sends("long\n");
  ASSERT_TRUE(await(client, POLLRDHUP));
  EXPECT_LT(reply_to(client).size(), kLongReply);
}

TEST_F(ControlServerTest, DropsTheOldestClientsWhenTheyAreTooManyOrHoldTooMuch) {
  serve({.request_time = 1h, .reply_time = 1h, .clients = 2, .reply_bytes = kLongReply / 2});
  const OwnedDescriptor silent = client_that_sends("");
  const OwnedDescriptor first = client_that_sends("long\n");
  ASSERT_TRUE(await(first, POLLIN));
  const OwnedDescriptor second = client_that_sends("long\n");
  EXPECT_TRUE(await(silent, POLLRDHUP));
  EXPECT_TRUE(await(first, POLLRDHUP));
  EXPECT_GT(reply_to(second).size(), kLongReply);
}

TEST_F(ControlServerTest, RefusesAnotherUserEvenIfTheFileIsOpenedToAll) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can be another user";
  for (const std::string& file : {folder(), socket_folder(), path()}) ASSERT_EQ(chmod(file.c_str(), 0777), 0);
  std::optional<OwnedDescriptor> other_user;
  std::thread([&] {
    // Unlike libc's call, the kernel's changes only this thread.
    if (syscall(SYS_setresuid, -1, kNobody, -1) == 0) other_user.emplace(client_that_sends("ping\n"));
  }).join();
  if (!other_user) GTEST_SKIP() << "this system has no other user to be";
  serve();
  EXPECT_THAT(reply_to(*other_user), HasSubstr("permission denied"));
}

}  // namespace
}  // namespace bobbin::test
