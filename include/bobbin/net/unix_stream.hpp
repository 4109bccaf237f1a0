#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/net/stream_socket.hpp>

namespace bobbin {

/// Who made the other end of a UnixStream, as the kernel noted it then.
struct PeerCredentials {
  std::int32_t pid = 0;  ///< 0 if the peer is outside this process's pid namespace.
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
};

/// A connection over a Unix domain socket. StreamSocket has its reads and writes.
class UnixStream : public StreamSocket {
 public:
  UnixStream() noexcept = default;

  /// Connects to `path`, as UnixListener::bind() takes it, and waits while the listener's backlog is full. `timeout`
  /// covers that, and no later call. Throws Timeout, Cancelled, std::invalid_argument for what cannot be a socket's
  /// path, or std::system_error.
  [[nodiscard]] static UnixStream connect(std::string_view path, Duration timeout = Duration::forever());

  /// Two streams that are connected to each other. Throws std::system_error.
  [[nodiscard]] static std::pair<UnixStream, UnixStream> pair();

  /// Throws std::system_error once the stream is closed.
  [[nodiscard]] PeerCredentials peer_credentials() const;

 private:
  friend class UnixListener;
  explicit UnixStream(detail::OwnedSocket socket) noexcept : StreamSocket(std::move(socket)) {}
};

}  // namespace bobbin
