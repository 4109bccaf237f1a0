#include "hooks/io/any_descriptor.hpp"

#include <algorithm>
#include <new>
#include <optional>
#include <vector>

#include "hooks/io/connection_reset.hpp"
#include "hooks/io/socket_role.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{20};

std::uint32_t to_epoll_events(int events) noexcept {
  std::uint32_t wanted = 0;
  if ((events & (POLLIN | POLLRDNORM)) != 0) wanted |= EPOLLIN | EPOLLRDHUP;
  if ((events & (POLLOUT | POLLWRNORM | POLLWRBAND)) != 0) wanted |= EPOLLOUT;
  if ((events & (POLLPRI | POLLRDBAND)) != 0) wanted |= EPOLLPRI;
  if ((events & POLLRDHUP) != 0) wanted |= EPOLLRDHUP;
  return wanted;
}

std::vector<std::size_t> closed_among(std::span<const std::optional<Descriptor>> descriptors) {
  std::vector<std::size_t> closed;
  for (std::size_t index = 0; index < descriptors.size(); ++index) {
    const std::optional<Descriptor>& descriptor = descriptors[index];
    if (descriptor && descriptor->number() < 0) closed.push_back(index);
  }
  return closed;
}

// What a stop does to a poll. If only one connection is among the descriptors, the task waits for its reply, so it is
// reset. Several mean an event loop, whose connections may serve other requests, so only those that are still
// connecting are reset. Returns whether it has reset any.
bool reset_awaited_connections(std::span<const std::optional<Descriptor>> descriptors) noexcept {
  const Descriptor* connection = nullptr;
  bool is_alone = true;
  bool has_reset = false;
  for (const std::optional<Descriptor>& descriptor : descriptors) {
    const SocketRole role = descriptor ? role_of(*descriptor) : SocketRole::kOther;
    if (role == SocketRole::kConnecting) {
      reset_connection(*descriptor);
      has_reset = true;
    } else if (role == SocketRole::kConnection) {
      is_alone &= connection == nullptr || connection->number() == descriptor->number();
      connection = &*descriptor;
    }
  }
  if (has_reset || connection == nullptr || !is_alone) return has_reset;
  reset_connection(*connection);
  return true;
}

long watch_any(std::span<const pollfd> interests, Expiry expiry, const sigset_t* signal_mask,
               PollOnce poll_once) noexcept try {
  const SignalWatch signals;
  if (const long found = poll_once({})) return found;

  ReadinessWait readiness(WaitReason::kDescriptors, interests.size());
  std::vector<std::optional<Descriptor>> descriptors;
  descriptors.reserve(interests.size());
  for (const pollfd& interest : interests) {
    const std::optional<Descriptor>& descriptor = descriptors.emplace_back(Descriptor::borrow(interest.fd));
    if (descriptor) readiness.add(*descriptor, to_epoll_events(interest.events));
    if (!descriptor && interest.fd >= 0) return -ENOMEM;
  }

  OnStop on_stop = OnStop::kReturn;
  for (;;) {
    if (signals.ends_call(Restarts::kNever)) return -EINTR;
    const Deadline next_poll = signal_mask != nullptr ? real_now() + kSignalInterval : kNever;
    const bool is_stopped = readiness.wait(std::min(expiry.deadline(), next_poll), on_stop) == ECANCELED;
    const bool is_late = expiry.has_passed();
    const std::vector<std::size_t> closed = closed_among(descriptors);
    if (const long found = poll_once(closed); found != 0 || is_late) return found;
    if (!is_stopped) continue;
    if (current_context().has_cancellable_calls) return -cut_call();
    on_stop = OnStop::kKeepWaiting;
    if (!reset_awaited_connections(descriptors)) continue;
    static_cast<void>(cut_call());
    if (const long found = poll_once(closed)) return found;
  }
} catch (const std::bad_alloc&) {
  return -ENOMEM;
}

}  // namespace

bool is_waiting_call(Caller caller, const timespec* limit) noexcept {
  if (!caller.is_task()) return false;
  share_carrier();
  return limit == nullptr || (is_valid_length(*limit) && to_duration(*limit) > Duration());
}

// If there is no memory to watch the descriptors, it polls them. libc's call would not have failed for lack of memory.
long await_any(std::span<const pollfd> interests, Expiry expiry, const sigset_t* signal_mask,
               PollOnce poll_once) noexcept {
  const SignalWatch signals;
  for (PollBackoff backoff(WaitReason::kDescriptors);;) {
    if (const long found = watch_any(interests, expiry, signal_mask, poll_once); found != -ENOMEM) return found;
    if (expiry.has_passed()) return poll_once({});
    if (signals.ends_call(Restarts::kNever)) return -EINTR;
    if (backoff.wait(expiry.deadline(), on_stop_if_cancellable()) == ECANCELED) return -cut_call();
  }
}

}  // namespace bobbin::detail
