// A peer that is OpenSSL itself, over buffers in memory, so that the test decides what it sends and when.

#include <bobbin/timer/manual_clock.hpp>

#include "tls/fixture.hpp"
#include "tls/openssl.hpp"

namespace bobbin::test {
namespace {

class TlsOddPeerTest : public TlsFixture {
 protected:
  // Returns what the peer has still to send after the handshake: its tickets, in records of 512 bytes.
  std::string connect() {
    const auto context = detail::own_or_throw(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_use_certificate_chain_file(context.get(), certificates_.path("server.pem").c_str());
    SSL_CTX_use_PrivateKey_file(context.get(), certificates_.path("server.key").c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });  // for a larger ticket
    SSL_CTX_set_max_send_fragment(context.get(), 512);
    peer_ = detail::own_or_throw(SSL_new(context.get()));
    SSL_set_bio(peer_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));

    AnyThread connecting = start([&] {
      stream_ =
          TlsStream::connect(TlsContext::client(certificates_.client("client")), std::move(tcp_.client), "localhost");
    });
    while (SSL_accept(peer_.get()) != 1) {
      tcp_.server.write_all(take_output());
      feed_peer();
    }
    connecting.join();
    return take_output();
  }

  std::string take_output() {
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(peer_.get())), '\0');
    BIO_read(SSL_get_wbio(peer_.get()), bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  void feed_peer() {
    const std::string bytes = read_some(tcp_.server);
    if (bytes.empty()) throw std::runtime_error("the stream has closed");
    BIO_write(SSL_get_rbio(peer_.get()), bytes.data(), static_cast<int>(bytes.size()));
  }

  Connection tcp_;
  detail::OpenSslPtr<SSL> peer_;
  TlsStream stream_;
};
BOBBIN_ON_EVERY_THREAD_KIND(TlsOddPeerTest);

TEST_P(TlsOddPeerTest, AWriteWaitsForTheRestOfATicketThatAReadHasBegun) {
  const std::string tickets = connect();
  ManualClock clock;
  tcp_.server.write_all(tickets.substr(0, 540));
  stream_.set_timeout(1s);
  AnyThread reader = start([&] { EXPECT_THROW(read_some(stream_), Timeout); });
  clock.settle();
  clock.advance(1s);
  reader.join();

  AnyThread timed =
      start_until_parked(detail::WaitReason::kReadable, [&] { EXPECT_THROW(stream_.write_all("x"), Timeout); });
  clock.advance(1s);
  timed.join();
  start_until_parked(detail::WaitReason::kReadable, [&] {
    EXPECT_THROW(stream_.write_all("y"), Cancelled);
  }).request_stop();

  AnyThread writer = start_until_parked(detail::WaitReason::kReadable, [&] { stream_.write_all("a"); });
  tcp_.server.write_all(tickets.substr(540));
  writer.join();
  char received = 0;
  while (SSL_read(peer_.get(), &received, 1) != 1) feed_peer();
  EXPECT_EQ(received, 'a');
}

TEST_P(TlsOddPeerTest, EndlessMessagesWithoutDataFailTheRead) {
  tcp_.server.write_all(connect());
  const AnyThread flooding = start([&] {
    for (;; tcp_.server.write_all(take_output())) {
      for (int ticket = 0; ticket < 10; ++ticket) SSL_new_session_ticket(peer_.get());
      SSL_do_handshake(peer_.get());
    }
  });
  run([&] { EXPECT_THAT([&] { read_some(stream_); }, testing::ThrowsMessage<TlsError>(HasSubstr("no data"))); });
}

}  // namespace
}  // namespace bobbin::test
