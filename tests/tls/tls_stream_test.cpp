#include <openssl/err.h>
#include <poll.h>

#include <optional>
#include <random>

#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "support/seed.hpp"
#include "tls/fixture.hpp"

namespace bobbin::test {
namespace {

class TlsStreamTest : public TlsFixture {
 protected:
  static std::string random_bytes(std::size_t size) {
    std::mt19937_64 random(announced_seed());
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  }

  // Writes until the socket takes no more, and returns how many bytes the stream has taken.
  static std::size_t fill(TlsStream& stream) {
    std::size_t taken = 0;
    stream.set_timeout(0s);
    EXPECT_THROW(for (const std::string block(10'000, 'x');;) taken += stream.write(block), Timeout);
    stream.set_timeout(Duration::forever());
    const int least = 1;  // or a late acknowledgement would make room again
    EXPECT_EQ(setsockopt(stream.native_handle(), SOL_SOCKET, SO_SNDBUF, &least, sizeof least), 0);
    return taken;
  }

  Handshake ends_ = handshake(certificates_.server(), certificates_.client());
  TlsStream& client_ = ends_.client;
  TlsStream& server_ = ends_.server;
};
BOBBIN_ON_EVERY_THREAD_KIND(TlsStreamTest);

TEST_P(TlsStreamTest, OneThreadReadsWhileAnotherWritesMoreThanTheBuffersHold) {
  const std::string sent = random_bytes(scaled(20'000'000));
  AnyThread echoing = start([&] { echo(server_); });
  AnyThread writer = start([&] {
    client_.write_all(sent);
    client_.shutdown_write();
    EXPECT_THAT([&] { client_.write_all("more"); }, fails_with(std::errc::broken_pipe));
  });
  run([&] {
    EXPECT_TRUE(read_to_end(client_) == sent);
    EXPECT_EQ(read_some(client_), "");
  });
  writer.join();
}

TEST_P(TlsStreamTest, TimeoutsAndStopsInTheMiddleOfRecordsLoseAndRepeatNothing) {
  const std::string sent = random_bytes(scaled(8'000'000));
  const auto persist = [](TlsStream& stream, const std::function<void()>& step) {
    for (unsigned attempt = 0;; ++attempt) {
      stream.set_timeout(attempt % 2 == 0 ? Duration() : Duration::forever());
      try {
        with_timeout(attempt * 5us, step);
        return;
      } catch (const Timeout&) {
      }
    }
  };
  AnyThread writer = start([&] {
    for (std::string_view rest = sent; !rest.empty();)
      persist(client_, [&] { rest.remove_prefix(client_.write(rest)); });
    persist(client_, [&] { client_.shutdown_write(); });
  });
  run([&] {
    std::string received;
    for (std::string piece = "-"; !piece.empty(); received += piece)
      persist(server_, [&] { piece = read_some(server_); });
    EXPECT_TRUE(received == sent);
  });
}

TEST_P(TlsStreamTest, AReadFollowsTheClockAndAStopComesBeforeBufferedBytes) {
  ManualClock clock;
  server_.set_timeout(1h);
  AnyThread reader = start([&] { EXPECT_THROW(read_some(server_), Timeout); });
  clock.settle();
  clock.advance(1h);
  reader.join();
  client_.write_all("ab");
  run([&] {
    char first = 0;
    EXPECT_EQ(server_.read({&first, 1}), 1);
    EXPECT_THROW(while_stopped([&] { read_some(server_); }), Cancelled);
    EXPECT_EQ(read_some(server_), "b");
  });
}

TEST_P(TlsStreamTest, AClientThatOnlyWritesAndIsDestroyedEndsCleanly) {
  const std::string sent = random_bytes(scaled(4'000'000));
  AnyThread writer = start([&] { TlsStream(std::move(client_)).write_all(sent); });
  run([&] { EXPECT_TRUE(read_to_end(server_) == sent); });
}

TEST_P(TlsStreamTest, CloseWaitsForRoomForItsNotice) {
  const std::size_t taken = fill(client_);
  AnyThread closer = start_until_parked(detail::WaitReason::kWritable, [&] { client_.close(); });
  run([&] { EXPECT_EQ(read_to_end(server_).size(), taken); });
}

TEST_P(TlsStreamTest, AnEndWithoutTheNoticeIsATruncation) {
  const std::vector<std::function<void(TlsStream&)>> endings{
      [](TlsStream& stream) { shutdown(stream.native_handle(), SHUT_WR); },
      [](TlsStream& stream) { EXPECT_THROW((TlsStream(std::move(stream)), throw Error("unwinds")), Error); },
      [](TlsStream& stream) { while_stopped([&] { stream.close(); }); },
      [](TlsStream& stream) {
        EXPECT_THROW(with_timeout(0s, [&] { stream.write_all("rest"); }), Timeout);
        stream.close();
      }};
  for (const auto& end : endings) {
    Handshake ends = handshake(certificates_.server(), certificates_.client());
    ends.client.write_all("part");
    run([&] {
      end(ends.client);
      EXPECT_EQ(read_some(ends.server), "part");
      EXPECT_THROW(read_some(ends.server), TlsTruncated);
      EXPECT_THROW(read_some(ends.server), TlsTruncated);
    });
  }
}

TEST_P(TlsStreamTest, AForgedRecordFailsItForGood) {
  const std::string forged = std::string("\x17\x03\x03\x00\x20", 5) + std::string(32, 'x');
  ASSERT_EQ(send(client_.native_handle(), forged.data(), forged.size(), 0), std::ssize(forged));
  client_.write_all("genuine");
  run([&] {
    EXPECT_THAT([&] { read_some(server_); }, testing::ThrowsMessage<TlsError>(HasSubstr("bad record mac")));
    EXPECT_THROW(read_some(server_), TlsError);
    EXPECT_THROW(server_.write_all("reply"), TlsError);
  });
}

TEST_P(TlsStreamTest, AnErrorThatAnotherLibraryLeftWithOpenSslFailsNoRead) {
  const std::string_view start_of_record = "\x17\x03";
  ASSERT_EQ(send(client_.native_handle(), start_of_record.data(), start_of_record.size(), 0), 2);
  run([&] {
    pollfd input{.fd = server_.native_handle(), .events = POLLIN, .revents = 0};
    ASSERT_EQ(poll(&input, 1, -1), 1);
    ERR_new();
    ERR_set_error(ERR_LIB_USER, 1, nullptr);
    server_.set_timeout(0s);
    EXPECT_THROW(read_some(server_), Timeout);
    EXPECT_EQ(ERR_peek_error(), 0);
  });
}

TEST_P(TlsStreamTest, WhoeverClosesItMayDestroyItWhileOthersWait) {
  fill(client_);
  auto stream = std::make_unique<TlsStream>(std::move(client_));
  TlsStream& shared = *stream;
  AnyThread reader = start_until_parked(detail::WaitReason::kReadable,
                                        [&] { EXPECT_THAT([&] { read_some(shared); }, fails_as_closed()); });
  AnyThread writer = start_until_parked(detail::WaitReason::kWritable, [&] {
    EXPECT_THAT(
        [&] {
          for (const std::string block(1'000'000, 'x');;) shared.write_all(block);
        },
        fails_as_closed());
  });
  stream->close();
  EXPECT_FALSE(stream->is_open());
  stream.reset();
  reader.join();
  writer.join();
  EXPECT_THAT([&] { read_some(client_); }, fails_as_closed());
}

}  // namespace
}  // namespace bobbin::test
