// Against the openssl command, which is another implementation of all that bobbin adds to the library.

#include <fmt/format.h>

#include "support/shell.hpp"
#include "tls/fixture.hpp"

namespace bobbin::test {
namespace {

class OpenSslToolsTest : public testing::Test {
 protected:
  // It sends a line, and then reads until the server closes.
  ShellCommand start_client(const std::string& flags) {
    return ShellCommand(fmt::format(
        "echo ping | openssl s_client -connect 127.0.0.1:{} -ign_eof -verify_return_error -verify_hostname localhost "
        "-servername localhost -CAfile {} {}",
        listener_.port(), certificates_.path("root.pem"), flags));
  }

  std::string run_s_client(const TlsContext& context, const std::string& flags,
                           const std::function<void(TlsStream&)>& check) {
    ShellCommand client = start_client(flags);
    {
      TlsStream stream = TlsStream::accept(context, listener_.accept());
      check(stream);
      EXPECT_EQ(read_some(stream), "ping\n");
      stream.write_all("pong\n");
    }
    return client.read_to_end();
  }

  Certificates certificates_;
  TcpListener listener_ = TcpListener::bind(kLoopback, 0);
};

TEST_F(OpenSslToolsTest, SClientIsServedInBothVersionsAndResumesItsSession) {
  TlsServerOptions options = certificates_.server();
  options.alpn = {"echo"};
  options.client_roots_file = certificates_.path("root.pem");
  const auto context = TlsContext::server(options);
  for (const std::string minor : {"2", "3"}) {
    const auto check = [&](TlsStream& stream) {
      EXPECT_EQ(stream.version() + ' ' + stream.alpn() + ' ' + stream.peer_subject(),
                "TLSv1." + minor + " echo CN=client");
    };
    const std::string flags =
        fmt::format("-tls1_{0} -alpn other,echo -cert {1}.pem -cert_chain {1}.pem -key {1}.key -sess_", minor,
                    certificates_.path("client"));
    EXPECT_THAT(run_s_client(context, flags + "out " + certificates_.path("session"), check),
                testing::AllOf(HasSubstr("New, TLSv1." + minor), HasSubstr("pong\n"), HasSubstr("closed\n")));
    EXPECT_THAT(run_s_client(context, flags + "in " + certificates_.path("session"), check),
                HasSubstr("Reused, TLSv1."));
  }
}

TEST_F(OpenSslToolsTest, SClientIsRefusedTls11) {
  ShellCommand client = start_client("-tls1_1 -cipher DEFAULT@SECLEVEL=0");
  EXPECT_THAT([&] { std::ignore = TlsStream::accept(TlsContext::server(certificates_.server()), listener_.accept()); },
              testing::ThrowsMessage<TlsError>(HasSubstr("unsupported protocol")));
  EXPECT_THAT(client.read_to_end(), HasSubstr("alert protocol version"));
}

TEST_F(OpenSslToolsTest, SServerIsSpokenToInBothVersions) {
  TlsClientOptions options = certificates_.client("client");
  options.alpn = {"reverse"};
  for (const std::string minor : {"2", "3"}) {
    ShellCommand server(fmt::format(
        "timeout 60 openssl s_server -accept 127.0.0.1:0 -naccept 1 -rev -tls1_{0} -alpn reverse -cert {1}.pem "
        "-cert_chain {1}.pem -key {1}.key -Verify 3 -verify_return_error -CAfile {2} </dev/null",
        minor, certificates_.path("server"), certificates_.path("root.pem")));
    std::string line;
    while (!(line = server.read_line()).starts_with("ACCEPT")) ASSERT_NE(line, "");
    const auto port = static_cast<std::uint16_t>(std::stoi(line.substr(line.rfind(':') + 1)));

    TlsStream stream = TlsStream::connect(TlsContext::client(options), "127.0.0.1", port);
    EXPECT_EQ(stream.version() + ' ' + stream.alpn(), "TLSv1." + minor + " reverse");
    stream.write_all("stressed\n");
    EXPECT_EQ(read_some(stream), "desserts\n");
    stream.close();
    EXPECT_THAT(server.read_to_end(), testing::ContainsRegex("Peer certificate: CN ?= ?client"));
  }
}

}  // namespace
}  // namespace bobbin::test
