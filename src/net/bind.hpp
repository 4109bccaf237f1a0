#pragma once

#include <cstdint>
#include <string_view>

#include <bobbin/net/tcp_listener.hpp>

namespace bobbin::detail {

/// TcpListener::bind() for SOCK_STREAM, and UdpSocket::bind() for SOCK_DGRAM.
[[nodiscard]] OwnedSocket bind_to_host(int type, std::string_view host, std::uint16_t port,
                                       const ListenOptions& options);

}  // namespace bobbin::detail
