#include <openssl/err.h>

#include <fstream>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "tls/fixture.hpp"

namespace bobbin::test {
namespace {

class TlsHandshakeTest : public TlsFixture {
 protected:
  std::string failure_to_verify(const TlsIdentity& server, const std::string& host) {
    return handshake({server.certificate_file, server.key_file}, certificates_.client(), host).client_failure;
  }
};
BOBBIN_ON_EVERY_THREAD_KIND(TlsHandshakeTest);

TEST_P(TlsHandshakeTest, VerifiesTheChainAndANameOrAnAddress) {
  for (const std::string host : {"localhost", "LocalHost.", "127.0.0.1"}) {
    const Handshake ends = handshake(certificates_.server(), certificates_.client(), host);
    EXPECT_EQ(ends.client_failure + ends.server_failure, "");
    EXPECT_EQ(ends.client.version(), "TLSv1.3");
    EXPECT_EQ(ends.client.peer_subject(), "CN=server");
    EXPECT_EQ(ends.server.peer_subject(), "");
    EXPECT_EQ(ends.server.server_name(), host == "127.0.0.1" ? "" : host.substr(0, 9));
    EXPECT_EQ(ends.server.peer_address(), ends.client.local_address());
  }
}

TEST_P(TlsHandshakeTest, AFailureNamesTheCheckAndTellsThePeer) {
  const TlsIdentity wildcard =
      certificates_.issue("wildcard", {.issuer = "middle", .names = "DNS:*.shop.test,DNS:w*.bank.test"});
  EXPECT_EQ(failure_to_verify(wildcard, "a.shop.test"), "");
  for (const char* host : {"shop.test", "a.b.shop.test", "www.bank.test"}) {
    EXPECT_THAT(failure_to_verify(wildcard, host), testing::AllOf(HasSubstr("hostname mismatch"), HasSubstr(host)));
  }
  EXPECT_THAT(failure_to_verify(wildcard, "127.0.0.1"), HasSubstr("IP address mismatch"));
  const auto expired = certificates_.issue("expired", {.issuer = "middle", .names = "DNS:localhost", .days_left = -1});
  EXPECT_THAT(failure_to_verify(expired, "localhost"), HasSubstr("certificate has expired"));
  const auto forged = certificates_.issue("forged", {.names = "DNS:localhost"});
  EXPECT_THAT(failure_to_verify(forged, "localhost"), HasSubstr("self-signed"));

  const Handshake by_default = handshake(certificates_.server(), {});
  EXPECT_THAT(by_default.client_failure, HasSubstr("unable to get local issuer certificate"));
  EXPECT_THAT(by_default.server_failure, HasSubstr("unknown ca"));
}

TEST_P(TlsHandshakeTest, TheNameThatIsAskedForChoosesTheCertificate) {
  TlsServerOptions server = certificates_.server();
  server.other_identities = {certificates_.issue("shop", {.issuer = "middle", .names = "DNS:*.shop.test"})};
  server.alpn = {"h2", "http/1.1"};
  server.client_roots_file = certificates_.path("root.pem");
  TlsClientOptions client = certificates_.client("client");
  client.alpn = {"http/1.1"};
  const Handshake ends = handshake(server, client, "www.shop.test");
  EXPECT_EQ(ends.client.peer_subject(), "CN=shop");
  EXPECT_EQ(ends.client.alpn(), "http/1.1");
  EXPECT_EQ(ends.server.peer_subject(), "CN=client");
  EXPECT_EQ(handshake(server, client, "localhost").client.peer_subject(), "CN=server");
  EXPECT_NE(handshake(server, certificates_.client(), "www.shop.test").server_failure, "");
}

TEST_P(TlsHandshakeTest, TheServersOrderChoosesTheProtocol) {
  TlsServerOptions server = certificates_.server();
  TlsClientOptions client = certificates_.client();
  server.alpn = {"b", "a"};
  EXPECT_EQ(handshake(server, client).server.version(), "TLSv1.3");
  client.alpn = {"c", "a", "b"};
  const Handshake ends = handshake(server, client);
  EXPECT_EQ(ends.client.alpn() + ends.server.alpn(), "bb");
  client.alpn = {"c"};
  EXPECT_THAT(handshake(server, client).server_failure, HasSubstr("no application protocol"));
}

TEST_P(TlsHandshakeTest, AServerWithRootsRefusesAClientWithoutAGoodCertificate) {
  TlsServerOptions server = certificates_.server();
  server.client_roots_file = certificates_.path("root.pem");
  Handshake anonymous = handshake(server, certificates_.client());
  EXPECT_THAT(anonymous.server_failure, HasSubstr("did not return a certificate"));
  // In TLS 1.3 the client has finished before the server judges it.
  EXPECT_THAT([&] { read_some(anonymous.client); },
              testing::ThrowsMessage<TlsError>(HasSubstr("certificate required")));
  certificates_.issue("stranger", {.names = "DNS:stranger.test"});
  EXPECT_THAT(handshake(server, certificates_.client("stranger")).server_failure, HasSubstr("self-signed"));
}

TEST_P(TlsHandshakeTest, ASilentPeerMeetsTheLimitOrAStopAndAStrangeOneIsRefused) {
  ManualClock clock;
  const auto context = TlsContext::server(certificates_.server());
  std::array<Connection, 4> tcp;
  const auto accept = [&](std::size_t index) {
    std::ignore = TlsStream::accept(context, std::move(tcp.at(index).server));
  };
  const auto listener = TcpListener::bind(kLoopback, 0);
  AnyThread connecting = start([&] {
    EXPECT_THROW(
        std::ignore = TlsStream::connect(TlsContext::client(certificates_.client()), kLoopback, listener.port(), 1s),
        Timeout);
  });
  AnyThread accepting = start([&] {
    EXPECT_THAT([&] { accept(0); }, testing::ThrowsMessage<Timeout>(HasSubstr("handshake")));
    EXPECT_THROW(accept(1), Cancelled);
  });
  clock.settle();
  clock.advance(1s);
  connecting.join();
  clock.advance(9s);
  clock.settle();
  accepting = {};

  tcp[2].client.write_all("GET / HTTP/1.1\r\n\r\n");
  tcp[3].client.close();
  run([&] {
    EXPECT_THAT([&] { accept(2); }, testing::ThrowsMessage<TlsError>(HasSubstr("http request")));
    EXPECT_THAT([&] { accept(3); }, testing::ThrowsMessage<TlsError>(HasSubstr("closed the connection")));
    EXPECT_EQ(ERR_peek_error(), 0);
  });
  EXPECT_THAT(metrics_text(), HasSubstr("\nbobbin_tls_failed_handshakes_total{name=\"server\"} 4\n"));
}

TEST(TlsContextTest, ABadFileIsNamedWithItsFault) {
  Certificates files;
  files.write_key("server", "locked.key", EVP_aes_128_cbc());
  std::ofstream(files.path("notes.txt")) << "no certificate\n";
  const auto expect_refusal = [&](const char* certificate, const char* key, const char* named, const char* fault) {
    EXPECT_THAT(
        [&] { std::ignore = TlsContext::server({files.path(certificate), files.path(key)}); },
        testing::ThrowsMessage<TlsError>(testing::AllOf(HasSubstr("use \"" + files.path(named)), HasSubstr(fault))));
    EXPECT_EQ(ERR_peek_error(), 0);
  };
  expect_refusal("none.pem", "server.key", "none.pem", "No such file");
  expect_refusal("server.pem", "none.key", "none.key", "No such file");
  expect_refusal("notes.txt", "server.key", "notes.txt", "PEM format");
  expect_refusal("server.pem", "server.pem", "server.pem", "as a key");
  expect_refusal("server.pem", "client.key", "client.key", "does not match");
  expect_refusal("server.pem", "locked.key", "locked.key", "passphrase");
  EXPECT_THAT([&] { std::ignore = TlsContext::client({.roots_file = files.path("notes.txt")}); },
              testing::ThrowsMessage<TlsError>(HasSubstr("notes.txt\" as trusted certificates")));
}

TEST(TlsContextTest, OneFileSavedOnWindowsMayHoldTheKeyAndTheChain) {
  Certificates files;
  {
    std::ofstream both(files.path("both.pem"));
    both << "\xef\xbb\xbf";
    for (const char* file : {"server.key", "server.pem"}) {
      std::ifstream lines(files.path(file));
      for (std::string line; std::getline(lines, line);) both << line << "\r\n";
      both << "\r\nissued for the shop\r\n";
    }
  }
  EXPECT_TRUE(TlsContext::server({files.path("both.pem"), files.path("both.pem")}).is_server());
}

TEST(TlsContextTest, NonsenseIsRefusedByName) {
  const Certificates files;
  const auto refused = [](const std::string& words) {
    return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(words));
  };
  EXPECT_THAT([] { std::ignore = TlsContext::server({}); }, refused("::certificate_file"));
  EXPECT_THAT([] { std::ignore = TlsContext::server({.certificate_file = "a"}); }, refused("::key_file"));
  EXPECT_THAT([] { std::ignore = TlsContext::client({.key_file = "a"}); }, refused("set together"));
  EXPECT_THAT([] { std::ignore = TlsContext::client({.alpn = {""}}); }, refused("::alpn"));
  EXPECT_THAT([] { std::ignore = TlsContext::client({.handshake_timeout = 0s}); }, refused("::handshake_timeout"));
  const auto client = TlsContext::client(files.client());
  EXPECT_THAT([&] { std::ignore = TlsStream::accept(client, {}); }, refused("TlsContext::server"));
  for (const char* host : {"", ".", ".shop.test"}) {
    EXPECT_THAT([&] { std::ignore = TlsStream::connect(client, TcpStream(), host); }, refused("cannot be the host"));
  }
}

}  // namespace
}  // namespace bobbin::test
