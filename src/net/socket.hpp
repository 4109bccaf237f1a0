#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/net/detail/socket_base.hpp>

#include "net/endpoint.hpp"
#include "net/open_socket.hpp"
#include "net/unix_path.hpp"
#include "reactor/descriptor.hpp"

namespace bobbin::detail {

/// What each of the public sockets owns. Whoever closes it may destroy it while calls are still waiting, so a call
/// copies what it needs first, and does not touch the Socket again.
struct Socket : BlockAllocated, Immovable {
  explicit Socket(OwnedDescriptor owned, const Endpoint& remote = {})
      : descriptor(Descriptor::take_ownership(std::move(owned))), peer(remote) {}
  ~Socket() { close(); }

  void close() const noexcept;

  const Descriptor descriptor;
  const Endpoint peer;                                 // of a TcpStream; kept, since the kernel forgets it at a reset
  std::atomic<Duration> timeout{Duration::forever()};  // relaxed: it publishes nothing
  std::unique_ptr<SocketFile> file;                    // of a UnixListener
};

/// Takes the result of a system call that opens a socket. Throws std::system_error for `action` if it failed.
[[nodiscard]] OwnedSocket own_socket(long opened, std::string_view action, const Endpoint& peer = {});

inline Duration timeout_of(const Socket* socket) noexcept {
  return socket != nullptr ? socket->timeout.load(std::memory_order_relaxed) : Duration::forever();
}

/// A copy, which outlives the socket.
inline Descriptor descriptor_of(const Socket* socket) noexcept {
  return socket != nullptr ? socket->descriptor : Descriptor();
}

/// Returns 0 or a negated error number.
[[nodiscard]] long set_flag(int number, int level, int option, bool enabled) noexcept;

/// Throws std::system_error.
[[nodiscard]] SocketAddress local_address_of(const Descriptor& descriptor);

/// Throws std::system_error for `action` if `result`, from Descriptor::use(), is a failure.
void check_socket_result(long result, std::string_view action);

}  // namespace bobbin::detail
