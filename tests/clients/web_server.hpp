#pragma once

#include <fcntl.h>
#include <openssl/ssl.h>

#include <array>
#include <csignal>
#include <functional>
#include <memory>
#include <string>
#include <system_error>

#include <bobbin/net/tcp_listener.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "setting.hpp"

namespace clients {

enum class Security : bool { kPlain, kTls };

/// Answers each GET with its own path, once `wait` has returned, and calls `wait_midway` halfway through that. It has a
/// carrier of its own. TLS needs the hooks.
class WebServer {
 public:
  WebServer(
      Security security, std::function<void()> wait, std::function<void()> wait_midway = [] {})
      : wait_(std::move(wait)), wait_midway_(std::move(wait_midway)) {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // OpenSSL writes with write()
    if (security == Security::kTls) {
      tls_.reset(SSL_CTX_new(TLS_server_method()));
      SSL_CTX_use_certificate_chain_file(tls_.get(), setting("TLS_CERTIFICATE").c_str());
      SSL_CTX_use_PrivateKey_file(tls_.get(), setting("TLS_KEY").c_str(), SSL_FILETYPE_PEM);
      SSL_CTX_set_num_tickets(tls_.get(), 0);
    }
    const auto accept_all = [this] {
      for (;;) bobbin::start_virtual_thread([this, client = listener_.accept()]() mutable { serve(client); }).detach();
    };
    scheduler_.start(accept_all).detach();
  }

  [[nodiscard]] std::string url(const std::string& path) const {
    return (tls_ ? "https" : "http") + ("://127.0.0.1:" + std::to_string(listener_.port())) + path;
  }

 private:
  void serve(bobbin::TcpStream& client) try {
    client.set_no_delay(true);
    if (!tls_) {
      converse([&](std::span<char> buffer) { return static_cast<long>(client.read(buffer)); },
               [&](const std::string& bytes) { client.write_all(bytes); });
      return;
    }
    const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(tls_.get()), SSL_free);
    fcntl(client.native_handle(), F_SETFL, 0);  // OpenSSL's calls block, and the hooks park them
    SSL_set_fd(session.get(), client.native_handle());
    if (SSL_accept(session.get()) != 1) return;
    converse(
        [&](std::span<char> buffer) { return SSL_read(session.get(), buffer.data(), static_cast<int>(buffer.size())); },
        [&](const std::string& bytes) { SSL_write(session.get(), bytes.data(), static_cast<int>(bytes.size())); });
  } catch (const std::system_error&) {
    // The client has gone.
  }

  void converse(const std::function<long(std::span<char>)>& receive,
                const std::function<void(const std::string&)>& send) {
    std::string request;
    std::array<char, 512> buffer{};
    for (long size = 0; (size = receive(buffer)) > 0;) {
      if (!request.append(buffer.data(), size).ends_with("\r\n\r\n")) continue;
      wait_();
      const std::string path = request.substr(4, request.find(" HTTP/") - 4);
      send("HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(path.size()) + "\r\n\r\n" +
           path.substr(0, path.size() / 2));
      wait_midway_();
      send(path.substr(path.size() / 2));
      request.clear();
    }
  }

  std::function<void()> wait_;
  std::function<void()> wait_midway_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_{nullptr, SSL_CTX_free};
  bobbin::TcpListener listener_ = bobbin::TcpListener::bind("127.0.0.1", 0);
  bobbin::Scheduler scheduler_{{.name = "web", .carriers = 1, .max_spares = 0}};
};

}  // namespace clients
