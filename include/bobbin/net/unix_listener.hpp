#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <bobbin/net/detail/socket_base.hpp>
#include <bobbin/net/unix_stream.hpp>

namespace bobbin {

struct UnixListenOptions {
  /// The file's permissions, such as 0660, which hold before anybody can connect. By default the umask decides.
  std::optional<std::uint32_t> mode{};
};

/// A listening Unix domain socket. Thread-safe: several threads may accept at once. Closing it removes its file.
/// detail::SocketBase has set_timeout(), native_handle(), is_open(), is_readable() and close().
class UnixListener : public detail::SocketBase {
 public:
  UnixListener() noexcept = default;

  /// Listens at `path`, of at most 107 bytes. One that starts with '@' or a null is a name in Linux's abstract
  /// namespace, and has no file. It replaces a socket file that a dead process has left, but neither a live socket nor
  /// any other file. Throws Cancelled, std::invalid_argument for a bad path or option, or std::system_error.
  [[nodiscard]] static UnixListener bind(std::string_view path, UnixListenOptions options = {});

  /// As TcpListener::accept().
  [[nodiscard]] UnixStream accept();

  /// As bind() was given it.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  UnixListener(detail::OwnedSocket socket, std::string path) noexcept
      : SocketBase(std::move(socket)), path_(std::move(path)) {}

  std::string path_;
};

}  // namespace bobbin
