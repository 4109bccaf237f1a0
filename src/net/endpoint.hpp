#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>

#include <bobbin/net/socket_address.hpp>

namespace bobbin::detail {

/// An IPv4 or IPv6 address and a port, as the kernel takes and gives them.
class Endpoint {
 public:
  /// Empty, for a system call to fill in.
  Endpoint() noexcept = default;

  /// `address` is `size` bytes long, and of either family.
  Endpoint(const void* address, socklen_t size) noexcept;

  /// Nothing unless `host` is a numeric address without a zone.
  [[nodiscard]] static std::optional<Endpoint> parse(const std::string& host, std::uint16_t port) noexcept;

  [[nodiscard]] int family() const noexcept { return storage_.sin6_family; }
  [[nodiscard]] std::uint16_t port() const noexcept { return ntohs(storage_.sin6_port); }
  [[nodiscard]] SocketAddress to_address() const;

  [[nodiscard]] const void* data() const noexcept { return &storage_; }
  [[nodiscard]] void* data() noexcept { return &storage_; }
  [[nodiscard]] socklen_t size() const noexcept { return size_; }
  [[nodiscard]] socklen_t* size_to_fill() noexcept { return &size_; }

 private:
  sockaddr_in6 storage_{};  // or a sockaddr_in, which has its family and its port in the same places
  socklen_t size_ = sizeof storage_;
};

}  // namespace bobbin::detail
