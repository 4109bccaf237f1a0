// poll(), epoll_wait() and their forms with a signal mask, and epoll_ctl().

#include <algorithm>
#include <optional>

#include "base/system_call.hpp"
#include "hooks/io/any_descriptor.hpp"
#include "reactor/nesting.hpp"

namespace bobbin::detail {
namespace {

class Milliseconds {
 public:
  explicit Milliseconds(int count) noexcept {
    if (count >= 0) length_ = to_timespec(std::chrono::milliseconds(count));
  }

  /// Null for no limit.
  [[nodiscard]] const timespec* limit() const noexcept { return length_ ? &*length_ : nullptr; }

 private:
  std::optional<timespec> length_;
};

int await_entries(std::span<pollfd> entries, const timespec* limit, const sigset_t* mask) noexcept {
  return as_libc_result<int>(await_any(entries, expiry_of(limit), mask, [&](std::span<const std::size_t> closed) {
    const long ready = outcome_of([&] { return libc::ppoll(entries.data(), entries.size(), &kNoTime, mask); });
    if (ready == -EINTR && mask == nullptr) return 0L;  // the signal was for the carrier
    if (ready < 0 || closed.empty()) return ready;
    for (const std::size_t index : closed) entries[index].revents = POLLNVAL;
    return std::ranges::count_if(entries, [](const pollfd& entry) { return entry.revents != 0; });
  }));
}

int await_events(int epoll, epoll_event* events, int most, const timespec* limit, const sigset_t* mask) noexcept {
  const pollfd interest{.fd = epoll, .events = POLLIN, .revents = 0};
  return as_libc_result<int>(
      await_any({&interest, 1}, expiry_of(limit), mask, [&](std::span<const std::size_t> closed) {
        if (!closed.empty()) return long{-EBADF};
        const long ready = outcome_of([&] { return libc::epoll_wait(epoll, events, most, 0); });
        // With no time to wait, epoll_pwait() would leave a signal pending, and ppoll() does not.
        return ready != 0 || mask == nullptr ? ready
                                             : outcome_of([&] { return libc::ppoll(nullptr, 0, &kNoTime, mask); });
      }));
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int poll(pollfd* entries, nfds_t count, int milliseconds) {
  const Milliseconds time(milliseconds);
  if (!is_waiting_call(Caller(), time.limit())) return libc::poll(entries, count, milliseconds);
  return await_entries({entries, count}, time.limit(), nullptr);
}

int ppoll(pollfd* entries, nfds_t count, const timespec* limit, const sigset_t* mask) {
  if (!is_waiting_call(Caller(), limit)) return libc::ppoll(entries, count, limit, mask);
  return await_entries({entries, count}, limit, mask);
}

int epoll_wait(int epoll, epoll_event* events, int most, int milliseconds) {
  const Milliseconds time(milliseconds);
  if (!is_waiting_call(Caller(), time.limit())) return libc::epoll_wait(epoll, events, most, milliseconds);
  return await_events(epoll, events, most, time.limit(), nullptr);
}

int epoll_pwait(int epoll, epoll_event* events, int most, int milliseconds, const sigset_t* mask) {
  const Milliseconds time(milliseconds);
  if (!is_waiting_call(Caller(), time.limit())) return libc::epoll_pwait(epoll, events, most, milliseconds, mask);
  return await_events(epoll, events, most, time.limit(), mask);
}

// glibc has it only since 2.35, and a program that was built with 2.34 may run with a later one.
int epoll_pwait2(int epoll, epoll_event* events, int most, const timespec* limit, const sigset_t* mask) {
  if (is_waiting_call(Caller(), limit)) return await_events(epoll, events, most, limit, mask);
  constexpr long kKernelMaskSize = 8;
  return as_libc_result<int>(wait_in_kernel(OnCancel::kActsHere, SYS_epoll_pwait2, epoll, as_register(events), most,
                                            as_register(limit), as_register(mask), kKernelMaskSize));
}

// The kernel may refuse an addition only because a poller has nested the instance: see reactor/nesting.hpp.
int epoll_ctl(int epoll, int operation, int number, epoll_event* event) noexcept {
  const auto control = [&] { return outcome_of([&] { return libc::epoll_ctl(epoll, operation, number, event); }); };
  long result = control();
  if (operation == EPOLL_CTL_ADD && (result == -EINVAL || result == -ELOOP) && epoll != number && may_lock_reactor()) {
    result = call_unnested(control);
  }
  return as_libc_result<int>(result);
}

}  // extern "C"
