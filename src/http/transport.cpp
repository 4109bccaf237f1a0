#include "http/transport.hpp"

#include <vector>

#include "net/socket_call.hpp"
#include "timer/real_time_limit.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::seconds kLongestLinger{2};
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

void Transport::linger() {
  within_real_time(kLongestLinger, [&] {
    with_limit(Duration::forever(), [](auto& stream) { stream.shutdown_write(); });
    for (std::vector<char> ignored(kDiscardSize); read(ignored, Duration::forever()) > 0;) {
    }
  });
}

}  // namespace bobbin::detail
