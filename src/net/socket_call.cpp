#include "net/socket_call.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <bobbin/base/errors.hpp>

#include "base/interruptions.hpp"
#include "net/happens_before.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {
namespace {

// These belong to one connection that failed in the backlog, and say nothing of the listener.
constexpr std::array kErrorsToSkip{ECONNABORTED, ECONNRESET,  EHOSTDOWN,  EHOSTUNREACH, ENETDOWN, ENETUNREACH,
                                   ENONET,       ENOPROTOOPT, EOPNOTSUPP, EPROTO,       ETIMEDOUT};

long accept_next(int listener, Endpoint* peer) noexcept {
  for (;;) {
    const long result = system_call(SYS_accept4, listener, peer != nullptr ? peer->data() : nullptr,
                                    peer != nullptr ? peer->size_to_fill() : nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (std::ranges::find(kErrorsToSkip, error_of(result)) == kErrorsToSkip.end()) return result;
  }
}

}  // namespace

void enter_socket_call() {
  yield_if_slice_is_over();
  if (current_context().stop_requested()) throw_cancelled();
}

std::size_t SocketCall::complete(FunctionRef<long(int)> attempt) {
  for (;;) {
    seen_ = descriptor_.readiness_count(direction_);
    const long result = descriptor_.use(attempt);
    if (result >= 0) return static_cast<std::size_t>(result);
    if (result != -EAGAIN) check_socket_result(result, action_);
    // Only an attempt made after the deadline shows that nothing came in time: the poller may be behind.
    if (is_late_) {
      note_interruption();
      throw Timeout(std::string(action_) + ": timed out");
    }
    await_readiness(seen_);
  }
}

// A server reads a request, answers it, and reads again before the next has come. The first read was short, which shows
// that it emptied the socket, so the second skips the call that would fail with EAGAIN and waits at once. That holds
// only for TCP: on a Unix domain socket, a read also stops short where the peer has sent descriptors.
std::size_t SocketCall::receive(std::span<std::byte> buffer) {
  if (buffer.empty()) return complete([](int /*number*/) { return 0L; });
  if (const auto emptied_at = descriptor_.emptied_at()) await_readiness(*emptied_at);
  const std::size_t size = complete([&](int number) {
    const long result = system_call(SYS_recvfrom, number, buffer.data(), buffer.size(), 0);
    const bool has_emptied = is_tcp_ && result > 0 && static_cast<std::size_t>(result) < buffer.size();
    descriptor_.note_emptied_at(has_emptied ? std::optional(seen_) : std::nullopt);
    return result;
  });
  after_receiving();
  return size;
}

std::size_t SocketCall::send(std::span<const std::byte> bytes) {
  before_sending();
  return complete(
      [&](int number) { return system_call(SYS_sendto, number, bytes.data(), bytes.size(), MSG_NOSIGNAL); });
}

OwnedSocket SocketCall::accept(Endpoint* peer) {
  const std::size_t number = complete([&](int listener) { return accept_next(listener, peer); });
  after_receiving();
  return own_socket(static_cast<long>(number), action_, peer != nullptr ? *peer : Endpoint());
}

void SocketCall::await_readiness(ReadinessCount seen) {
  if (!deadline_) deadline_ = deadline_after(timeout_);
  is_late_ = timeout_ == Duration() || !descriptor_.await_readiness(direction_, seen, *deadline_);
}

}  // namespace bobbin::detail
