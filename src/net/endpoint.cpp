#include "net/endpoint.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

namespace bobbin {
namespace detail {
namespace {

std::string to_text(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address, text.data(), text.size());
  return text.data();
}

}  // namespace

Endpoint::Endpoint(const void* address, socklen_t size) noexcept : size_(std::min<socklen_t>(size, sizeof storage_)) {
  std::memcpy(&storage_, address, size_);
}

std::optional<Endpoint> Endpoint::parse(const std::string& host, std::uint16_t port) noexcept {
  if (sockaddr_in v4{}; inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
    v4.sin_family = AF_INET;
    v4.sin_port = htons(port);
    return Endpoint(&v4, sizeof v4);
  }
  if (sockaddr_in6 v6{}; inet_pton(AF_INET6, host.c_str(), &v6.sin6_addr) == 1) {
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(port);
    return Endpoint(&v6, sizeof v6);
  }
  return std::nullopt;
}

SocketAddress Endpoint::to_address() const {
  std::string host;
  if (family() == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, &storage_, sizeof v4);
    host = to_text(AF_INET, &v4.sin_addr);
  } else if (IN6_IS_ADDR_V4MAPPED(&storage_.sin6_addr)) {
    host = to_text(AF_INET, &storage_.sin6_addr.s6_addr[sizeof(in6_addr) - sizeof(in_addr)]);
  } else {
    host = to_text(AF_INET6, &storage_.sin6_addr);
    if (storage_.sin6_scope_id != 0) host += fmt::format("%{}", storage_.sin6_scope_id);
  }
  return {.host = std::move(host), .port = port()};
}

}  // namespace detail

std::string SocketAddress::to_string() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace bobbin
