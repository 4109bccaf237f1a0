#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <system_error>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/net/tcp_listener.hpp>

#include "park/parker.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin::test {

inline constexpr std::string_view kLoopback = "127.0.0.1";

/// Both ends of a connection.
struct Connection {
  Connection() {
    auto listener = TcpListener::bind(kLoopback, 0);
    client = TcpStream::connect(kLoopback, listener.port());
    server = listener.accept();
  }

  TcpStream client;
  TcpStream server;
};

/// A listener with a full backlog, so that the kernel ignores whoever connects next.
struct SilentListener {
  SilentListener() {
    EXPECT_EQ(listen(listener.native_handle(), 0), 0);
    filler = TcpStream::connect(kLoopback, listener.port());
    pollfd pending{.fd = listener.native_handle(), .events = POLLIN, .revents = 0};
    EXPECT_EQ(poll(&pending, 1, -1), 1);
  }

  TcpListener listener = TcpListener::bind(kLoopback, 0);
  TcpStream filler;
};

/// What one read() gives.
std::string read_some(auto& stream) {
  std::array<char, 4096> buffer{};
  return {buffer.data(), stream.read(buffer)};
}

std::string read_to_end(auto& stream) {
  std::string all;
  for (std::string piece; !(piece = read_some(stream)).empty();) all += piece;
  return all;
}

void echo(auto& stream) {
  for (std::string piece; !(piece = read_some(stream)).empty();) stream.write_all(piece);
  stream.shutdown_write();
}

[[nodiscard]] inline bool eventually_parked(const std::atomic<const detail::Parker*>& parker,
                                            detail::WaitReason reason) {
  return eventually([&] { return parker != nullptr && parker.load()->wait_reason() == reason; });
}

/// Blocks until the kernel reports one of `events`, without the reactor's knowing.
inline void await_events(const TcpStream& stream, short events) {
  pollfd wanted{.fd = stream.native_handle(), .events = events, .revents = 0};
  ASSERT_EQ(poll(&wanted, 1, -1), 1);
}

/// Closes `stream` with a reset.
inline void reset(TcpStream& stream) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ASSERT_EQ(setsockopt(stream.native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once), 0);
  stream.close();
}

/// Matches a callable that throws std::system_error with `code`, and with `words` in its message.
inline auto fails_with(std::errc code, const std::string& words = "") {
  return testing::Throws<std::system_error>(
      testing::AllOf(testing::Property(&std::system_error::code, std::make_error_code(code)),
                     testing::Property(&std::system_error::what, testing::HasSubstr(words))));
}

inline auto fails_as_closed() { return fails_with(std::errc::bad_file_descriptor, "closed"); }

class SocketFixture : public OnEveryThreadKind {
 protected:
  /// Starts `body`, and returns once it waits for `reason`. The caller has to be what ends that wait.
  [[nodiscard]] AnyThread start_until_parked(detail::WaitReason reason, std::function<void()> body) {
    std::atomic<const detail::Parker*> parker{nullptr};
    AnyThread thread = start([&parker, body = std::move(body)] {
      parker = &detail::current_parker();
      body();
    });
    EXPECT_TRUE(eventually_parked(parker, reason));
    return thread;
  }
};

}  // namespace bobbin::test
