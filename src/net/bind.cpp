#include "net/bind.hpp"

#include <climits>
#include <string>

#include "net/resolver.hpp"
#include "net/socket_call.hpp"

namespace bobbin::detail {
namespace {

// A socket, or a negated error number. On UDP, SO_REUSEADDR would let a second server take the first one's datagrams.
long bind_to(int type, const Endpoint& endpoint, const ListenOptions& options) {
  long result = open_socket(endpoint.family(), type);
  if (result < 0) return result;
  OwnedDescriptor socket(result, {});
  const bool listens = type == SOCK_STREAM;
  result = set_flag(socket.get(), SOL_SOCKET, SO_REUSEADDR, listens);
  if (result == 0 && options.reuse_port) result = set_flag(socket.get(), SOL_SOCKET, SO_REUSEPORT, true);
  if (result == 0 && endpoint.family() == AF_INET6) {
    result = set_flag(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, options.ipv6_only);
  }
  if (result == 0) result = system_call(SYS_bind, socket.get(), endpoint.data(), endpoint.size());
  if (result == 0 && listens) result = system_call(SYS_listen, socket.get(), INT_MAX);  // capped at net.core.somaxconn
  return result == 0 ? socket.release() : result;
}

[[noreturn]] void throw_listen_error(int error, const Endpoint& endpoint) {
  std::string action = "cannot listen on " + endpoint.to_address().to_string();
  if (error == EADDRINUSE && endpoint.port() == 0) {
    action += " (out of ephemeral ports; widen net.ipv4.ip_local_port_range with sysctl)";
  }
  throw_system_error(error, action);
}

}  // namespace

OwnedSocket bind_to_host(int type, std::string_view host, std::uint16_t port, const ListenOptions& options) {
  enter_socket_call();
  const std::vector<Endpoint> endpoints = resolve(host, port, kNever);
  for (std::size_t next = 0;;) {
    const Endpoint& endpoint = endpoints[next++];
    const long result = bind_to(type, endpoint, options);
    if (result >= 0) return own_socket(result, {});
    // Skip only an address that this machine lacks. Skipping one that is in use would put two servers under one name.
    const bool is_not_ours = result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT;
    if (!is_not_ours || next == endpoints.size()) throw_listen_error(error_of(result), endpoint);
  }
}

}  // namespace bobbin::detail
