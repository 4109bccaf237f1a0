#include <array>

#include <bobbin/net/unix_stream.hpp>

#include "base/terminal.hpp"
#include "net/connect.hpp"
#include "net/socket_call.hpp"

namespace bobbin {

using detail::system_call;

UnixStream UnixStream::connect(std::string_view path, Duration timeout) {
  detail::enter_socket_call();
  const detail::UnixAddress address(path);
  const Deadline deadline = deadline_after(timeout);
  const std::string action = "cannot connect to " + detail::in_quotes(path);
  UnixStream stream(detail::own_socket(detail::open_socket(AF_UNIX, SOCK_STREAM), action));
  const auto attempt = [&](int number) { return address.connect(number); };
  const long result = detail::connect_until(descriptor_of(stream.socket()), AF_UNIX, attempt, deadline);
  if (result == -ETIME) throw Timeout(action + ": timed out");
  detail::check_socket_result(result, action);
  return stream;
}

std::pair<UnixStream, UnixStream> UnixStream::pair() {
  std::array<int, 2> ends{};
  detail::check_socket_result(
      system_call(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()),
      "cannot make a pair of sockets");
  detail::OwnedDescriptor second(ends[1], {});
  UnixStream first(detail::own_socket(ends[0], {}));
  return {std::move(first), UnixStream(detail::own_socket(second.release(), {}))};
}

PeerCredentials UnixStream::peer_credentials() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  const auto ask = [&](int number) {
    return system_call(SYS_getsockopt, number, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  };
  detail::check_socket_result(descriptor_of(socket()).use(ask), "cannot get a peer's credentials");
  return {.pid = peer.pid, .uid = peer.uid, .gid = peer.gid};
}

}  // namespace bobbin
