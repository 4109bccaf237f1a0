#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <bobbin/net/detail/socket_base.hpp>

namespace bobbin {

/// What a TcpStream and a UnixStream have in common. In a call that has to wait, a virtual thread parks and any other
/// thread sleeps. One thread may read while another writes, and any thread may call the other members meanwhile.
/// detail::SocketBase has set_timeout(), native_handle(), is_open(), is_readable() and close().
///
/// Reads and writes throw Cancelled if the calling task has been asked to stop, whether or not they would have to wait,
/// and Timeout as set_timeout() says. Both leave the stream usable. Any other failure is a std::system_error, with
/// std::errc::bad_file_descriptor if the stream is closed. Nothing raises SIGPIPE.
class StreamSocket : public detail::SocketBase {
 public:
  /// Waits for at least one byte, and returns how many it stored. Returns 0 at the end of the stream, and for an empty
  /// buffer. A call that throws has consumed nothing.
  [[nodiscard]] std::size_t read(std::span<std::byte> buffer);
  [[nodiscard]] std::size_t read(std::span<char> buffer) { return read(std::as_writable_bytes(buffer)); }

  /// Waits until the system has taken at least one byte, unless there are none, and returns how many it took.
  /// A call that throws has sent nothing.
  [[nodiscard]] std::size_t write(std::span<const std::byte> bytes);
  [[nodiscard]] std::size_t write(std::string_view text) { return write(std::as_bytes(std::span(text))); }

  /// Waits until the system has taken every byte. A call that throws may have sent some; to know how many, use write().
  void write_all(std::span<const std::byte> bytes);
  void write_all(std::string_view text) { write_all(std::as_bytes(std::span(text))); }

  /// Ends the peer's input after what has been written. Reading goes on. Never waits.
  void shutdown_write();

 protected:
  using SocketBase::SocketBase;
  StreamSocket() noexcept = default;
  StreamSocket(StreamSocket&&) noexcept = default;
  StreamSocket& operator=(StreamSocket&&) noexcept = default;
  ~StreamSocket() = default;
};

}  // namespace bobbin
