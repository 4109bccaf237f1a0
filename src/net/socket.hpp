#pragma once

#include <atomic>
#include <string_view>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/net/detail/owned_socket.hpp>

#include "net/endpoint.hpp"
#include "reactor/descriptor.hpp"

namespace bobbin::detail {

/// What a TcpStream or a TcpListener owns. Whoever closes it may destroy it while calls are still waiting, so a call
/// copies what it needs first, and does not touch the Socket again.
struct Socket : BlockAllocated, Immovable {
  explicit Socket(OwnedDescriptor owned, const Endpoint& remote = {})
      : descriptor(Descriptor::adopt(std::move(owned))), peer(remote) {}
  ~Socket() { descriptor.close(); }

  const Descriptor descriptor;
  const Endpoint peer;                                 // kept, since the kernel forgets it at a reset
  std::atomic<Duration> timeout{Duration::forever()};  // relaxed: it publishes nothing
};

/// A copy, which outlives the socket.
inline Descriptor descriptor_of(const Socket* socket) noexcept {
  return socket != nullptr ? socket->descriptor : Descriptor();
}

/// A non-blocking TCP socket, or a negated error number.
[[nodiscard]] long open_socket(int family) noexcept;

/// Returns 0 or a negated error number.
[[nodiscard]] long set_flag(int number, int level, int option, bool enabled) noexcept;

/// Throws std::system_error.
[[nodiscard]] SocketAddress local_address_of(const Descriptor& descriptor);

/// Throws std::system_error for `action` if `result`, from Descriptor::use(), is a failure.
void check_socket_result(long result, std::string_view action);

}  // namespace bobbin::detail
