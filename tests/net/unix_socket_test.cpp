#include <cstring>
#include <filesystem>
#include <fstream>

#include <bobbin/net/unix_listener.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "net/sockets.hpp"
#include "net/unix_path.hpp"
#include "support/scratch_folder.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

class UnixSocketTest : public SocketFixture {
 protected:
  ScratchFolder folder_;
  std::string path_ = folder_ / "socket";
};
BOBBIN_ON_EVERY_THREAD_KIND(UnixSocketTest);

TEST_P(UnixSocketTest, CarriesMoreThanItsBuffersHoldByAFileOrAnAbstractName) {
  const std::string sent(2'000'000, 'x');
  for (const std::string& path : {path_, '@' + path_}) {
    auto listener = UnixListener::bind(path);
    AnyThread server = start_until_parked(detail::WaitReason::kReadable, [&] {
      UnixStream peer = listener.accept();
      EXPECT_EQ(peer.peer_credentials().pid, getpid());
      EXPECT_EQ(peer.peer_credentials().uid, geteuid());
      echo(peer);
    });
    UnixStream client = UnixStream::connect(listener.path());
    AnyThread writer = start([&] {
      client.write_all(sent);
      client.shutdown_write();
    });
    run([&] { EXPECT_TRUE(read_to_end(client) == sent); });
    EXPECT_EQ(std::filesystem::exists(path_), path == path_);
  }
}

TEST_P(UnixSocketTest, EachWaitEndsOnATimeoutAStopAndAClose) {
  ManualClock clock;
  auto listener = UnixListener::bind(path_);
  auto ends = UnixStream::pair();
  listener.set_timeout(1h);
  ends.first.set_timeout(1h);
  for (const auto& wait :
       std::vector<std::function<void()>>{[&] { std::ignore = listener.accept(); }, [&] { read_some(ends.first); }}) {
    AnyThread waiter = start([&] {
      EXPECT_THROW(wait(), Timeout);
      EXPECT_THROW(wait(), Cancelled);
    });
    clock.settle();
    clock.advance(1h);
    clock.settle();
  }
  AnyThread acceptor = start([&] { EXPECT_THAT([&] { std::ignore = listener.accept(); }, fails_as_closed()); });
  clock.settle();
  listener.close();
  acceptor.join();
}

TEST_P(UnixSocketTest, ConnectWaitsForRoomInTheBacklog) {
  ManualClock clock;
  auto listener = UnixListener::bind(path_);
  ASSERT_EQ(listen(listener.native_handle(), 0), 0);
  const UnixStream filler = UnixStream::connect(path_);
  AnyThread timed = start_until_parked(detail::WaitReason::kBacklog,
                                       [&] { EXPECT_THROW(std::ignore = UnixStream::connect(path_, 1h), Timeout); });
  clock.advance(1h);
  timed.join();
  start_until_parked(detail::WaitReason::kBacklog, [&] {
    EXPECT_THROW(std::ignore = UnixStream::connect(path_), Cancelled);
  }).request_stop();
  AnyThread untimed =
      start_until_parked(detail::WaitReason::kBacklog, [&] { UnixStream::connect(path_).write_all("in"); });
  std::ignore = listener.accept();
  UnixStream peer = listener.accept();
  EXPECT_EQ(read_to_end(peer), "in");
}

// A read stops short at the bytes that came with descriptors, though more have arrived.
TEST_P(UnixSocketTest, BytesBehindAPassedDescriptorAreRead) {
  auto ends = UnixStream::pair();
  char byte = 'a';
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  const cmsghdr rights{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(control.data(), &rights, sizeof rights);
  const int passed = STDERR_FILENO;
  std::memcpy(control.data() + CMSG_LEN(0), &passed, sizeof passed);
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();

  ManualClock clock;
  std::string received;
  AnyThread reader = start([&] {
    received = read_some(ends.second);  // so that the descriptor is registered, and has no event to come
    this_thread::sleep_for(1s);
    while (received.size() < 3) received += read_some(ends.second);
  });
  clock.settle();
  ends.first.write_all("-");
  clock.settle();
  ASSERT_EQ(sendmsg(ends.first.native_handle(), &message, 0), 1);
  ends.first.write_all("b");
  clock.settle();
  clock.advance(1s);
  reader.join();
  EXPECT_EQ(received, "-ab");
}

TEST(UnixPathTest, ADeadSocketIsReplacedButNeitherALiveOneNorAnotherFile) {
  const ScratchFolder folder;
  const int dead = socket(AF_UNIX, SOCK_STREAM, 0);
  ASSERT_EQ(detail::UnixAddress(folder / "socket").bind(dead), 0);
  EXPECT_THAT([&] { std::ignore = UnixListener::bind(folder / "socket"); }, fails_with(std::errc::address_in_use));
  close(dead);
  auto live = UnixListener::bind(folder / "socket", {.mode = 0640});
  EXPECT_EQ(std::filesystem::status(live.path()).permissions(), std::filesystem::perms{0640});
  EXPECT_THAT([&] { std::ignore = UnixListener::bind(live.path()); },
              fails_with(std::errc::address_in_use, live.path()));
  live.set_timeout(0s);
  EXPECT_THROW(std::ignore = live.accept(), Timeout);

  std::ofstream(folder / "notes") << "kept";
  EXPECT_THAT([&] { std::ignore = UnixListener::bind(folder / "notes"); }, fails_with(std::errc::address_in_use));
  std::filesystem::rename(folder / "notes", live.path());
  live.close();
  EXPECT_EQ(std::filesystem::file_size(live.path()), 4);
}

TEST(UnixPathTest, BadPathsAndOptionsAreNamed) {
  const auto refused = [](const std::string& words) {
    return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(words));
  };
  EXPECT_THAT([] { std::ignore = UnixListener::bind(""); }, refused("empty"));
  EXPECT_THAT([] { std::ignore = UnixListener::bind(std::string(108, 'x')); }, refused("107 bytes"));
  EXPECT_THAT([] { std::ignore = UnixStream::connect(std::string("a\0b", 3)); }, refused("null"));
  EXPECT_THAT([] { std::ignore = UnixListener::bind("x", {.mode = 660}); }, refused("::mode"));
  EXPECT_THAT([] { std::ignore = UnixListener::bind("@x", {.mode = 0600}); }, refused("::mode"));
  const ScratchFolder folder;
  EXPECT_THAT([&] { std::ignore = UnixStream::connect(folder / "none"); },
              fails_with(std::errc::no_such_file_or_directory, "none"));
}

}  // namespace
}  // namespace bobbin::test
