#include <netinet/tcp.h>

#include <bobbin/net/tcp_stream.hpp>

#include "net/connect.hpp"
#include "net/happens_before.hpp"
#include "net/resolver.hpp"
#include "net/socket_call.hpp"

namespace bobbin {
namespace {

using detail::Direction;
using detail::SocketCall;
using detail::system_call;

constexpr std::string_view kCannotRead = "cannot read from a socket";
constexpr std::string_view kCannotWrite = "cannot write to a socket";

std::size_t send_some(SocketCall& call, std::span<const std::byte> bytes) {
  detail::before_sending();
  return call.complete(
      [&](int number) { return system_call(SYS_sendto, number, bytes.data(), bytes.size(), MSG_NOSIGNAL); });
}

}  // namespace

TcpStream TcpStream::connect(std::string_view host, std::uint16_t port, Duration timeout) {
  detail::enter_socket_call();
  const Deadline deadline = deadline_after(timeout);
  return TcpStream(detail::connect_to_any(detail::resolve(host, port, deadline), deadline));
}

// A server reads a request, answers it, and reads again before the next has come. The first read was short, which shows
// that it emptied the socket, so the second can wait for an edge without a system call to be told so.
std::size_t TcpStream::read(std::span<std::byte> buffer) {
  SocketCall call(socket_.get(), Direction::kRead, kCannotRead);
  detail::enter_socket_call();
  if (buffer.empty()) return call.complete([](int /*number*/) { return 0L; });

  if (const auto emptied_at = call.descriptor().emptied_at()) call.await_edge(*emptied_at);
  const std::size_t size = call.complete([&](int number) {
    const long result = system_call(SYS_recvfrom, number, buffer.data(), buffer.size(), 0);
    const bool is_short = result > 0 && static_cast<std::size_t>(result) < buffer.size();
    call.descriptor().note_emptied_at(is_short ? std::optional(call.edge_before_attempt()) : std::nullopt);
    return result;
  });
  detail::after_receiving();
  return size;
}

std::size_t TcpStream::write(std::span<const std::byte> bytes) {
  SocketCall call(socket_.get(), Direction::kWrite, kCannotWrite);
  detail::enter_socket_call();
  return send_some(call, bytes);
}

void TcpStream::write_all(std::span<const std::byte> bytes) {
  SocketCall call(socket_.get(), Direction::kWrite, kCannotWrite);
  do {
    detail::enter_socket_call();
    bytes = bytes.subspan(send_some(call, bytes));
  } while (!bytes.empty());
}

void TcpStream::shutdown_write() {
  detail::before_sending();
  const auto shut_down = [](int number) { return system_call(SYS_shutdown, number, SHUT_WR); };
  const long result = descriptor_of(socket_.get()).use(shut_down);
  // A connection that has ended has no output left to end.
  if (result != -ENOTCONN) detail::check_socket_result(result, "cannot shut down a socket");
}

void TcpStream::set_timeout(Duration limit) noexcept {
  if (socket_) socket_->timeout.store(limit, std::memory_order_relaxed);
}

void TcpStream::set_no_delay(bool enabled) {
  const auto set = [&](int number) { return detail::set_flag(number, IPPROTO_TCP, TCP_NODELAY, enabled); };
  detail::check_socket_result(descriptor_of(socket_.get()).use(set), "cannot set TCP_NODELAY");
}

SocketAddress TcpStream::local_address() const { return local_address_of(descriptor_of(socket_.get())); }

SocketAddress TcpStream::peer_address() const {
  if (!is_open()) detail::check_socket_result(-EBADF, "cannot get a peer's address");
  return socket_->peer.to_address();
}

int TcpStream::native_handle() const noexcept { return descriptor_of(socket_.get()).number(); }

void TcpStream::close() noexcept {
  detail::before_sending();
  descriptor_of(socket_.get()).close();
}

}  // namespace bobbin
