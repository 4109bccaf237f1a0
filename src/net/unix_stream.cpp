#include <algorithm>
#include <array>

#include <bobbin/net/unix_stream.hpp>

#include "base/terminal.hpp"
#include "net/happens_before.hpp"
#include "net/socket_call.hpp"
#include "park/real_time_pause.hpp"

namespace bobbin {
namespace {

using detail::system_call;

constexpr std::chrono::microseconds kFirstBacklogPause{250};
constexpr std::chrono::microseconds kLongestBacklogPause{20'000};

}  // namespace

UnixStream UnixStream::connect(std::string_view path, Duration timeout) {
  detail::enter_socket_call();
  const detail::UnixAddress address(path);
  const Deadline deadline = deadline_after(timeout);
  const std::string action = "cannot connect to " + detail::in_quotes(path);
  UnixStream stream(detail::own_socket(detail::open_socket(AF_UNIX, SOCK_STREAM), action));
  detail::before_sending();
  for (auto pause = kFirstBacklogPause;; pause = std::min(2 * pause, kLongestBacklogPause)) {
    const long result = address.connect(stream.native_handle());
    if (result == 0) return stream;
    if (result != -EAGAIN) detail::check_socket_result(result, action);
    if (now() >= deadline) throw Timeout(action + ": timed out");
    detail::pause_in_real_time(detail::WaitReason::kBacklog, pause);  // the kernel has no event for that
  }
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
