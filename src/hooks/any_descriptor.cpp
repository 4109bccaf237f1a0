#include "hooks/any_descriptor.hpp"

#include <algorithm>
#include <new>
#include <optional>
#include <vector>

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

}  // namespace

bool is_waiting_call(Caller caller, const timespec* limit) noexcept {
  if (!caller.is_task()) return false;
  share_carrier();
  return limit == nullptr || (is_valid_length(*limit) && to_duration(*limit) > Duration());
}

long await_any(std::span<const pollfd> interests, Expiry expiry, const sigset_t* signal_mask, Look look) noexcept try {
  const SignalWatch signals;
  if (const long found = look({})) return found;

  ReadinessWait readiness(WaitReason::kDescriptors, interests.size());
  std::vector<std::optional<Descriptor>> descriptors;
  descriptors.reserve(interests.size());
  for (const pollfd& interest : interests) {
    const std::optional<Descriptor>& descriptor = descriptors.emplace_back(Descriptor::borrow(interest.fd));
    if (descriptor) readiness.add(*descriptor, to_epoll_events(interest.events));
    if (!descriptor && interest.fd >= 0) return -ENOMEM;
  }

  for (std::vector<std::size_t> closed;; closed.clear()) {
    if (signals.ends_call(Restarts::kNever)) return -EINTR;
    const Deadline next_look = signal_mask != nullptr ? real_now() + kSignalInterval : kNever;
    if (readiness.wait(std::min(expiry.deadline(), next_look)) == ECANCELED) return -ECANCELED;
    const bool is_late = expiry.has_passed();
    for (std::size_t index = 0; index < descriptors.size(); ++index) {
      if (descriptors[index] && descriptors[index]->number() < 0) closed.push_back(index);
    }
    if (const long found = look(closed); found != 0 || is_late) return found;
  }
} catch (const std::bad_alloc&) {
  return -ENOMEM;
}

}  // namespace bobbin::detail
