#pragma once

// For programs that use Boost.Asio or Boost.Beast, whose headers they have to find themselves. It needs no library.

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/system/system_error.hpp>

#include <bobbin/base/errors.hpp>

namespace bobbin {

/// Makes a TcpStream, a UnixStream or a TlsStream an Asio SyncReadStream and SyncWriteStream, so that the blocking
/// calls of Asio and Beast work over it, websocket::stream's included. They wait as the stream's own do.
///
/// Failures become Asio's: asio::error::eof at the end of the stream, asio::error::timed_out for the stream's
/// set_timeout(), and otherwise the system's code. A truncated TLS stream is asio::error::connection_aborted. Cancelled
/// passes through every call, so with_timeout() works around them; do not go on with a message that it has interrupted.
template <class Stream>
class AsioStream {
 public:
  using executor_type = boost::asio::io_context::executor_type;

  /// Owns `stream`.
  explicit AsioStream(Stream&& stream) noexcept : owned_(std::move(stream)) {}

  /// Uses `stream`, which must outlive it.
  explicit AsioStream(Stream& stream) noexcept : borrowed_(&stream) {}

  [[nodiscard]] Stream& stream() noexcept { return borrowed_ != nullptr ? *borrowed_ : owned_; }

  /// What the stream said of its last failure. For TLS, that tells more than the code does.
  [[nodiscard]] const std::string& last_failure() const noexcept { return last_failure_; }

  /// Beast's WebSocket asks for one to make a timer, which its blocking calls never use. Nothing runs it.
  [[nodiscard]] executor_type get_executor() const {
    static auto* const context = new boost::asio::io_context;  // never destroyed, so that threads may outlive main()
    return context->get_executor();
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, boost::system::error_code& error) {
    error = {};
    const auto end = boost::asio::buffer_sequence_end(buffers);
    for (auto next = boost::asio::buffer_sequence_begin(buffers); next != end; ++next) {
      const boost::asio::mutable_buffer buffer = *next;
      if (buffer.size() == 0) continue;
      const std::span room(static_cast<std::byte*>(buffer.data()), buffer.size());
      const std::size_t size = translating_failures(error, [&] { return stream().read(room); });
      if (size == 0 && !error) error = boost::asio::error::eof;
      return size;
    }
    return 0;
  }

  /// Small pieces are joined, so that a message is one system call and one packet. One that fails may have sent some.
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, boost::system::error_code& error) {
    error = {};
    const std::size_t size = boost::asio::buffer_size(buffers);
    if (size == 0) return 0;
    boost::asio::const_buffer piece = *boost::asio::buffer_sequence_begin(buffers);
    std::string joined;
    if (piece.size() < std::min(size, kLargestJoin)) {
      joined.resize(std::min(size, kLargestJoin));
      boost::asio::buffer_copy(boost::asio::buffer(joined), buffers);
      piece = boost::asio::buffer(joined);
    }
    const std::span bytes(static_cast<const std::byte*>(piece.data()), piece.size());
    return translating_failures(error, [&] {
      stream().write_all(bytes);
      return bytes.size();
    });
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers) {
    boost::system::error_code error;
    return or_throw(read_some(buffers, error), error);
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers) {
    boost::system::error_code error;
    return or_throw(write_some(buffers, error), error);
  }

  /// For Beast, as a WebSocket ends. The server closes first, as RFC 6455 asks, and each waits for the other's end.
  friend void teardown(boost::beast::role_type role, AsioStream& self, boost::system::error_code& error) {
    boost::system::error_code ignored;  // the closing handshake is over, so nothing is left to lose
    self.translating_failures(ignored, [&] {
      if (role == boost::beast::role_type::server) self.stream().shutdown_write();
      for (std::array<char, 256> rest{}; self.stream().read(rest) > 0;) {
      }
      return std::size_t{0};
    });
    self.stream().close();
    error = {};
  }

  friend void beast_close_socket(AsioStream& self) noexcept { self.stream().close(); }

 private:
  static constexpr std::size_t kLargestJoin = 16'384;

  template <class Call>
  std::size_t translating_failures(boost::system::error_code& error, const Call& call) {
    try {
      return call();
    } catch (const Timeout& failure) {
      last_failure_ = failure.what();
      error = boost::asio::error::timed_out;
    } catch (const std::system_error& failure) {
      last_failure_ = failure.what();
      error.assign(failure.code().value(), boost::system::system_category());
    }
    return 0;
  }

  static std::size_t or_throw(std::size_t size, const boost::system::error_code& error) {
    if (error) throw boost::system::system_error(error);
    return size;
  }

  Stream owned_;
  Stream* borrowed_ = nullptr;
  std::string last_failure_;
};

}  // namespace bobbin
