#pragma once

#include <string>

#include "net/sockets.hpp"
#include "tls/certificates.hpp"

namespace bobbin::test {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// The two ends of a handshake, or why each failed.
struct Handshake {
  TlsStream client;
  TlsStream server;
  std::string client_failure;
  std::string server_failure;
};

class TlsFixture : public SocketFixture {
 protected:
  Handshake handshake(const TlsServerOptions& server, const TlsClientOptions& client,
                      const std::string& host = "localhost") {
    Connection tcp;
    Handshake result;
    const auto attempt = [](std::string& failure, const auto& make) {
      try {
        make();
      } catch (const TlsError& error) {
        failure = error.what();
      }
    };
    AnyThread accepting = start([&] {
      attempt(result.server_failure,
              [&] { result.server = TlsStream::accept(TlsContext::server(server), std::move(tcp.server)); });
    });
    run([&] {
      attempt(result.client_failure,
              [&] { result.client = TlsStream::connect(TlsContext::client(client), std::move(tcp.client), host); });
    });
    accepting.join();
    return result;
  }

  Certificates certificates_;
};

}  // namespace bobbin::test
