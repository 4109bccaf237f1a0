#include <algorithm>
#include <array>
#include <climits>
#include <string>

#include <bobbin/net/tcp_listener.hpp>

#include "net/happens_before.hpp"
#include "net/resolver.hpp"
#include "net/socket_call.hpp"

namespace bobbin {
namespace {

using detail::Endpoint;
using detail::OwnedDescriptor;
using detail::set_flag;
using detail::system_call;

constexpr std::string_view kCannotAccept = "cannot accept a connection";

// These belong to one connection that failed in the backlog, and say nothing of the listener.
constexpr std::array kErrorsToSkip{ECONNABORTED, ECONNRESET,  EHOSTDOWN,  EHOSTUNREACH, ENETDOWN, ENETUNREACH,
                                   ENONET,       ENOPROTOOPT, EOPNOTSUPP, EPROTO,       ETIMEDOUT};

long accept_next(int listener, Endpoint& peer) noexcept {
  for (;;) {
    const long result =
        system_call(SYS_accept4, listener, peer.data(), peer.size_to_fill(), SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (std::ranges::find(kErrorsToSkip, detail::error_of(result)) == kErrorsToSkip.end()) return result;
  }
}

// A listening socket, or a negated error number.
long listen_on(const Endpoint& endpoint, const ListenOptions& options) {
  long result = detail::open_socket(endpoint.family());
  if (result < 0) return result;
  OwnedDescriptor socket(result, {});
  result = set_flag(socket.get(), SOL_SOCKET, SO_REUSEADDR, true);
  if (result == 0 && options.reuse_port) result = set_flag(socket.get(), SOL_SOCKET, SO_REUSEPORT, true);
  if (result == 0 && endpoint.family() == AF_INET6) {
    result = set_flag(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, options.ipv6_only);
  }
  if (result == 0) result = system_call(SYS_bind, socket.get(), endpoint.data(), endpoint.size());
  if (result == 0) result = system_call(SYS_listen, socket.get(), INT_MAX);  // cut down to net.core.somaxconn
  return result == 0 ? socket.release() : result;
}

[[noreturn]] void throw_listen_error(int error, const Endpoint& endpoint) {
  std::string action = "cannot listen on " + endpoint.to_address().to_string();
  if (error == EADDRINUSE && endpoint.port() == 0) {
    action += " (out of ephemeral ports; widen net.ipv4.ip_local_port_range with sysctl)";
  }
  detail::throw_system_error(error, action);
}

}  // namespace

TcpListener TcpListener::bind(std::string_view host, std::uint16_t port, ListenOptions options) {
  detail::enter_socket_call();
  const std::vector<Endpoint> endpoints = detail::resolve(host, port, kNever);
  for (std::size_t next = 0;;) {
    const Endpoint& endpoint = endpoints[next++];
    const long result = listen_on(endpoint, options);
    if (result >= 0) {
      OwnedDescriptor owned(result, {});  // before the allocation, which may throw
      return TcpListener(detail::OwnedSocket(new detail::Socket(std::move(owned))));
    }
    // Passing over an address that is merely taken would leave two servers under one name.
    const bool is_not_ours = result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT;
    if (!is_not_ours || next == endpoints.size()) throw_listen_error(detail::error_of(result), endpoint);
  }
}

TcpStream TcpListener::accept() {
  detail::SocketCall call(socket_.get(), detail::Direction::kRead, kCannotAccept);
  detail::enter_socket_call();
  Endpoint peer;
  const std::size_t number = call.complete([&](int listener) { return accept_next(listener, peer); });
  OwnedDescriptor accepted(static_cast<long>(number), kCannotAccept);
  detail::after_receiving();
  return TcpStream(detail::OwnedSocket(new detail::Socket(std::move(accepted), peer)));
}

void TcpListener::set_timeout(Duration limit) noexcept {
  if (socket_) socket_->timeout.store(limit, std::memory_order_relaxed);
}

SocketAddress TcpListener::local_address() const { return local_address_of(descriptor_of(socket_.get())); }

int TcpListener::native_handle() const noexcept { return descriptor_of(socket_.get()).number(); }

void TcpListener::close() noexcept { descriptor_of(socket_.get()).close(); }

}  // namespace bobbin
