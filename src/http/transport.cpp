#include "http/transport.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <vector>

#include <bobbin/task/stop.hpp>

#include "base/clock.hpp"
#include "net/socket_call.hpp"
#include "timer/real_time_limit.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kDiscardSize = 4096;

}  // namespace

void Transport::await_input(Duration limit) {
  SocketCall call(plain_.socket(), Direction::kRead, kCannotRead, limit);
  enter_socket_call();
  char first = 0;
  static_cast<void>(call.complete([&](int number) { return system_call(SYS_recvfrom, number, &first, 1, MSG_PEEK); }));
}

std::string Transport::start_tls(const TlsContext& context) {
  return secure_.emplace(TlsStream::accept(context, std::move(plain_))).peer_subject();
}

std::size_t Transport::read(std::span<char> buffer, Duration limit) try {
  return with_limit(limit, [&](auto& stream) { return stream.read(buffer); });
} catch (const TlsTruncated&) {
  return 0;
}

void Transport::write_all(std::string_view bytes, Duration limit) {
  with_limit(limit, [&](auto& stream) { stream.write_all(bytes); });
}

void Transport::linger(Duration least, Duration most) {
  const auto end_output = [](auto& stream) { stream.shutdown_write(); };
  try {
    const StopShield shield;  // a shutdown that needs no wait is worth doing after a stop too
    with_limit(Duration(), end_output);
  } catch (const Timeout&) {
    // There is no room yet for a TLS stream's close_notify.
  }
  const auto discard_input = [&] {
    with_limit(Duration::forever(), end_output);
    for (std::vector<char> ignored(kDiscardSize); read(ignored, Duration::forever()) > 0;) {
    }
  };
  const Deadline give_up = deadline_after(most, real_now());
  while (!within_real_time(least, discard_input) && has_unsent() && real_now() < give_up) {
  }
}

bool Transport::has_unsent() const noexcept { return has_queued(SIOCOUTQNSD); }

bool Transport::has_unread() const noexcept { return has_queued(SIOCINQ); }

bool Transport::has_queued(unsigned long request) const noexcept {
  int bytes = 0;
  system_call(SYS_ioctl, secure_ ? secure_->native_handle() : plain_.native_handle(), request, &bytes);
  return bytes > 0;
}

}  // namespace bobbin::detail
