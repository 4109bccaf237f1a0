#pragma once

#include <memory>
#include <utility>

#include <bobbin/base/time.hpp>

namespace bobbin::detail {

struct Socket;

struct DeleteSocket {
  void operator()(Socket* socket) const noexcept;
};

/// A socket that is closed with its owner. Null counts as closed.
using OwnedSocket = std::unique_ptr<Socket, DeleteSocket>;

/// What every socket can do. Each is movable, and is closed with its owner and on exec. One that is default-constructed
/// or moved from is closed. Any thread may call these at any time.
class SocketBase {
 public:
  /// Limits how long each later call may wait in all, after which it throws Timeout. Zero lets it do only what needs no
  /// wait. The default is Duration::forever(), and a stream does not inherit its listener's. To limit a series of
  /// calls, use with_timeout().
  void set_timeout(Duration limit) noexcept;

  /// The descriptor, or -1 once closed. It is for setting options: do not close it or make it blocking.
  [[nodiscard]] int native_handle() const noexcept;

  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }

  /// Whether a read, a receive or an accept would end without waiting, though perhaps with an error or the end of the
  /// stream. An idle connection in a pool is healthy only while it is not.
  [[nodiscard]] bool is_readable() const noexcept;

  /// Frees the descriptor; a listener resets the connections that nobody has accepted. Later calls throw
  /// std::system_error with std::errc::bad_file_descriptor. So do calls that are waiting, and the thread that closed
  /// the socket may destroy it without waiting for them. Closing again does nothing.
  void close() noexcept;

  /// For bobbin's own use.
  [[nodiscard]] Socket* socket() const noexcept { return socket_.get(); }

 protected:
  SocketBase() noexcept = default;
  explicit SocketBase(OwnedSocket socket) noexcept : socket_(std::move(socket)) {}
  SocketBase(SocketBase&&) noexcept = default;
  SocketBase& operator=(SocketBase&&) noexcept = default;
  ~SocketBase() = default;

 private:
  OwnedSocket socket_;
};

}  // namespace bobbin::detail
