#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <bobbin/asio.hpp>
#include <bobbin/net/unix_stream.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "net/sockets.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;

class AsioStreamTest : public SocketFixture {
 protected:
  std::pair<UnixStream, UnixStream> ends_ = UnixStream::pair();
  AsioStream<UnixStream> owning_{std::move(ends_.first)};
  AsioStream<UnixStream> borrowing_{ends_.second};
  boost::system::error_code error_;
  std::array<char, 8> buffer_{};
};
BOBBIN_ON_EVERY_THREAD_KIND(AsioStreamTest);

TEST_P(AsioStreamTest, CarriesSequencesOfBuffersAndEndsWithEof) {
  const std::string head = "head";
  const std::string body(1'000'000, 'b');
  AnyThread writer = start([&] {
    asio::write(owning_, std::vector<asio::const_buffer>{asio::const_buffer(), asio::buffer(head), asio::buffer(body)});
    owning_.stream().shutdown_write();
  });
  run([&] {
    std::string received(head.size() + body.size() + 1, '\0');
    EXPECT_EQ(borrowing_.read_some(asio::mutable_buffer()), 0);
    received.resize(asio::read(
        borrowing_, std::vector<asio::mutable_buffer>{asio::mutable_buffer(), asio::buffer(received)}, error_));
    EXPECT_EQ(error_, asio::error::eof);
    EXPECT_TRUE(received == head + body);
    EXPECT_THROW(borrowing_.read_some(asio::buffer(buffer_)), boost::system::system_error);
  });
}

TEST_P(AsioStreamTest, FailuresBecomeAsiosAndAStopPassesThrough) {
  run([&] {
    EXPECT_THROW(with_timeout(0s, [&] { asio::read(borrowing_, asio::buffer(buffer_), error_); }), Timeout);
    ends_.second.set_timeout(0s);
    borrowing_.read_some(asio::buffer(buffer_), error_);
    EXPECT_EQ(error_, asio::error::timed_out);
    owning_.stream().close();
    EXPECT_EQ(borrowing_.write_some(asio::buffer(buffer_), error_), 0);
    EXPECT_EQ(error_, asio::error::broken_pipe);
    EXPECT_THAT(borrowing_.last_failure(), testing::HasSubstr("cannot write"));
  });
}

}  // namespace
}  // namespace bobbin::test
