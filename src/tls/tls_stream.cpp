#include <stdexcept>

#include <bobbin/tls/tls_stream.hpp>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "tls/tls_session.hpp"

namespace bobbin {
namespace {

using detail::require;

// The host as a certificate spells it: without a name's trailing dot or an address's zone. An empty name or a leading
// dot is refused, because OpenSSL would then skip the check or accept any subdomain.
std::string host_to_verify(const TlsContext& context, std::string_view host) {
  require(!context.is_server(), "TlsStream::connect needs a TlsContext::client");
  std::string_view name = host.find(':') != std::string_view::npos ? host.substr(0, host.find('%')) : host;
  if (name.ends_with('.')) name.remove_suffix(1);
  if (name.empty() || name.starts_with('.') || name.find('\0') != std::string_view::npos) {
    throw std::invalid_argument(detail::in_quotes(host) + " cannot be the host of a TLS connection");
  }
  return std::string(name);
}

}  // namespace

TlsStream TlsStream::start(const TlsContext& context, TcpStream stream, const std::string& host, Deadline deadline) {
  auto session = std::make_shared<detail::TlsSession>(context.settings_, std::move(stream));
  session->handshake(host, detail::time_until(deadline));
  return TlsStream(std::move(session));
}

TlsStream TlsStream::accept(const TlsContext& context, TcpStream stream) {
  require(context.is_server(), "TlsStream::accept needs a TlsContext::server");
  return start(context, std::move(stream), "", kNever);
}

TlsStream TlsStream::connect(const TlsContext& context, TcpStream stream, std::string_view host) {
  return start(context, std::move(stream), host_to_verify(context, host), kNever);
}

TlsStream TlsStream::connect(const TlsContext& context, std::string_view host, std::uint16_t port, Duration timeout) {
  const std::string name = host_to_verify(context, host);
  const Deadline deadline = deadline_after(timeout);
  return start(context, TcpStream::connect(host, port, timeout), name, deadline);
}

TlsStream& TlsStream::operator=(TlsStream&& other) noexcept {
  if (this == &other) return *this;
  close();
  session_ = std::move(other.session_);
  return *this;
}

TlsStream::~TlsStream() {
  if (session_ == nullptr) return;
  if (std::uncaught_exceptions() <= exceptions_at_start_) session_->end_output();
  session_->stream().close();
}

std::shared_ptr<detail::TlsSession> TlsStream::session() const {
  if (session_ == nullptr) detail::check_socket_result(-EBADF, "cannot use a TLS stream");
  return session_;
}

std::size_t TlsStream::read(std::span<std::byte> buffer) { return session()->read(buffer); }

std::size_t TlsStream::write(std::span<const std::byte> bytes) { return session()->write(bytes); }

void TlsStream::write_all(std::span<const std::byte> bytes) { session()->write_all(bytes); }

void TlsStream::shutdown_write() { session()->shutdown_write(); }

void TlsStream::set_timeout(Duration limit) noexcept {
  if (session_ != nullptr) session_->stream().set_timeout(limit);
}

void TlsStream::set_no_delay(bool enabled) { session()->stream().set_no_delay(enabled); }

SocketAddress TlsStream::local_address() const { return session()->stream().local_address(); }

SocketAddress TlsStream::peer_address() const { return session()->stream().peer_address(); }

int TlsStream::native_handle() const noexcept { return session_ != nullptr ? session_->stream().native_handle() : -1; }

std::string TlsStream::version() const { return session_ != nullptr ? session_->negotiated().version : ""; }

std::string TlsStream::alpn() const { return session_ != nullptr ? session_->negotiated().alpn : ""; }

std::string TlsStream::server_name() const { return session_ != nullptr ? session_->negotiated().server_name : ""; }

std::string TlsStream::peer_subject() const { return session_ != nullptr ? session_->negotiated().peer_subject : ""; }

void TlsStream::close() noexcept {
  const std::shared_ptr<detail::TlsSession> session = session_;
  if (session == nullptr) return;
  session->end_output();
  session->stream().close();
}

}  // namespace bobbin
