#include <algorithm>

#include <fmt/format.h>

#include <bobbin/net/udp_socket.hpp>

#include "net/bind.hpp"
#include "net/connect.hpp"
#include "net/happens_before.hpp"
#include "net/resolver.hpp"
#include "net/socket_call.hpp"

namespace bobbin {
namespace {

using detail::Direction;
using detail::Endpoint;
using detail::SocketCall;
using detail::system_call;

constexpr std::string_view kCannotSend = "cannot send a datagram";

// An IPv6 socket can send to either family, but an IPv4 one cannot.
Endpoint destination_among(const std::vector<Endpoint>& endpoints, const detail::Descriptor& descriptor) {
  if (endpoints.size() == 1) return endpoints.front();
  const int family = local_address_of(descriptor).host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  const auto found = std::ranges::find(endpoints, family, &Endpoint::family);
  return found != endpoints.end() ? *found : endpoints.front();
}

}  // namespace

UdpSocket UdpSocket::bind(std::string_view host, std::uint16_t port, ListenOptions options) {
  return UdpSocket(detail::bind_to_host(SOCK_DGRAM, host, port, options));
}

UdpSocket UdpSocket::connect(std::string_view host, std::uint16_t port) {
  detail::enter_socket_call();
  const std::vector<Endpoint> endpoints = detail::resolve(host, port, kNever);
  int first_error = 0;
  for (const Endpoint& endpoint : endpoints) {
    long result = detail::open_socket(endpoint.family(), SOCK_DGRAM);
    if (result >= 0) {
      UdpSocket socket(detail::own_socket(result, {}));
      result = system_call(SYS_connect, socket.native_handle(), endpoint.data(), endpoint.size());
      if (result == 0) return socket;
    }
    if (first_error == 0) first_error = detail::error_of(result);
  }
  detail::throw_connect_error(first_error, endpoints.front());
}

void UdpSocket::send_to(std::span<const std::byte> bytes, const SocketAddress& to) {
  const Duration limit = timeout_of(socket());
  SocketCall call(socket(), Direction::kWrite, kCannotSend, limit);
  detail::enter_socket_call();
  const Endpoint destination =
      destination_among(detail::resolve(to.host, to.port, deadline_after(limit)), call.descriptor());
  detail::before_sending();
  static_cast<void>(call.complete([&](int number) {
    return system_call(SYS_sendto, number, bytes.data(), bytes.size(), MSG_NOSIGNAL, destination.data(),
                       destination.size());
  }));
}

void UdpSocket::send(std::span<const std::byte> bytes) {
  SocketCall call(socket(), Direction::kWrite, kCannotSend);
  detail::enter_socket_call();
  static_cast<void>(call.send(bytes));
}

Datagram UdpSocket::receive_from(std::span<std::byte> buffer) {
  SocketCall call(socket(), Direction::kRead, "cannot receive a datagram");
  detail::enter_socket_call();
  Endpoint sender;
  const std::size_t size = call.complete([&](int number) {
    // With MSG_TRUNC, the result is the datagram's whole size.
    return system_call(SYS_recvfrom, number, buffer.data(), buffer.size(), MSG_TRUNC, sender.data(),
                       sender.size_to_fill());
  });
  detail::after_receiving();
  if (size > buffer.size()) {
    detail::throw_system_error(EMSGSIZE, fmt::format("a datagram of {} bytes from {} does not fit in a buffer of {}",
                                                     size, sender.to_address().to_string(), buffer.size()));
  }
  return {.size = size, .sender = sender.to_address()};
}

SocketAddress UdpSocket::local_address() const { return local_address_of(descriptor_of(socket())); }

}  // namespace bobbin
