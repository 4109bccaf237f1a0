#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <bobbin/net/tcp_stream.hpp>
#include <bobbin/tls/tls_stream.hpp>

namespace bobbin::detail {

/// A client's connection, with or without TLS. Its calls throw what the streams' do.
class Transport {
 public:
  explicit Transport(TcpStream stream) noexcept : plain_(std::move(stream)) {}

  /// Waits until the client has sent something or closed, and reads nothing. For before start_tls().
  void await_input(Duration limit);

  /// Returns the subject of the client's certificate, if it has one.
  std::string start_tls(const TlsContext& context);

  /// Returns 0 at the end of the stream. HTTP marks the end of a request itself, so a truncated stream just ends.
  [[nodiscard]] std::size_t read(std::span<char> buffer, Duration limit);

  void write_all(std::string_view bytes, Duration limit);

  /// Ends the output, and discards input for `least`, or up to `most` while output is unsent, or until the client
  /// closes too. Input that reaches a closed socket resets the connection, which can cost the client the last reply.
  void linger(Duration least, Duration most);

  /// Whether the kernel holds bytes that it has yet to send, or that have not been read.
  [[nodiscard]] bool has_unsent() const noexcept;
  [[nodiscard]] bool has_unread() const noexcept;

 private:
  [[nodiscard]] bool has_queued(unsigned long request) const noexcept;

  template <class Use>
  auto with_limit(Duration limit, const Use& use) {
    secure_ ? secure_->set_timeout(limit) : plain_.set_timeout(limit);
    return secure_ ? use(*secure_) : use(plain_);
  }

  TcpStream plain_;  // until start_tls()
  std::optional<TlsStream> secure_;
};

}  // namespace bobbin::detail
