#include "hooks/io/descriptor_call.hpp"

#include <linux/major.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "hooks/io/blocking_mode.hpp"
#include "hooks/io/socket_role.hpp"

namespace bobbin::detail {
namespace {

// /dev/zero, /dev/full, /dev/random and /dev/urandom fill the whole buffer, as a file does. An attempt that must not
// block stops short whenever the kernel would like to reschedule, and no readiness follows.
bool is_endless_device(const struct stat& status) noexcept {
  const unsigned device = minor(status.st_rdev);
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR && (device == 5 || (device >= 7 && device <= 9));
}

}  // namespace

long DescriptorCall::call_when_ready(FunctionRef<long(int)> call) noexcept {
  if (has_flag(O_NONBLOCK)) return attempt(call);
  // Of two tasks that both found it ready, the second would block. So only one at a time polls and calls.
  std::atomic<bool>& is_claimed = descriptor_->notes().is_claimed[static_cast<std::size_t>(direction_)];
  for (PollBackoff backoff(reason());;) {
    if (is_claimed.exchange(true)) {
      if (const long failure = back_off(backoff)) return failure;
      continue;
    }
    const long result = readiness(reads() ? POLLIN : POLLOUT) != 0 ? call_blocking(call) : -EAGAIN;
    is_claimed.store(false);
    if (result != -EAGAIN) return result;
    if (const long failure = wait()) return failure;
  }
}

long DescriptorCall::wait() noexcept {
  if (!begin_waiting(true)) return -EAGAIN;
  return wait_by([this](Deadline deadline) {
    if (!readiness_) {
      const Registration registration = uses_cached_mode_ ? Registration::kTrusted : Registration::kRenewed;
      readiness_.emplace(reason(), 1).add(*descriptor_, reads() ? EPOLLIN | EPOLLRDHUP : EPOLLOUT, registration);
      if (uses_cached_mode_ && descriptor_->readiness_count(direction_) != readiness_count_) return 0;
    }
    return readiness_->wait(deadline, on_stop_, uses_cached_mode_ && !has_timeout_);
  });
}

long DescriptorCall::back_off(PollBackoff& backoff) noexcept {
  if (!begin_waiting(false)) return -EAGAIN;
  return wait_by([&](Deadline deadline) { return backoff.wait(deadline, on_stop_); });
}

// Returns false if the call is not to wait.
bool DescriptorCall::begin_waiting(bool may_use_cached_mode) noexcept {
  if (is_late_) return false;
  if (waits_since_) return true;
  waits_since_ = real_now();
  const auto recheck_after = may_use_cached_mode && !descriptor_->has_exceptional_event()
                                 ? BlockingMode(*descriptor_, direction_).recheck_after()
                                 : std::nullopt;
  if (!recheck_after) return query_mode();
  uses_cached_mode_ = true;
  has_timeout_ = BlockingMode(*descriptor_, direction_).has_timeout();
  deadline_ = *waits_since_ + *recheck_after;
  return true;
}

// Returns whether the descriptor is in blocking mode.
bool DescriptorCall::query_mode() noexcept {
  const BlockingMode mode(*descriptor_, direction_);
  const bool knew_flags = flags_.has_value();
  uses_cached_mode_ = false;
  is_late_ = has_flag(O_NONBLOCK);
  timeval limit{};
  socklen_t size = sizeof limit;
  const bool is_blocking_socket =
      !is_late_ && attempt([&](int number) {
                     return getsockopt(number, SOL_SOCKET, reads() ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &size);
                   }) == 0;
  const Duration length = to_duration({limit.tv_sec, limit.tv_usec * 1000});
  has_timeout_ = length != Duration();
  deadline_ = has_timeout_ ? deadline_after(length, *waits_since_) : kNever;
  is_blocking_socket && !knew_flags ? mode.cache(has_timeout_ ? length : Duration::forever()) : mode.forget();
  return !is_late_;
}

long DescriptorCall::wait_by(FunctionRef<int(Deadline)> wait_until) noexcept {
  const Restarts restarts = !has_timeout_ && !has_progressed_ ? Restarts::kWithFlag : Restarts::kNever;
  if (signals_ && signals_->ends_call(restarts)) return -EINTR;
  const int error = wait_until(deadline_);
  if (signals_) signals_->forget_unless_call_ends(restarts);
  if (error == ECANCELED) return handle_stop();
  if (error == ETIMEDOUT && uses_cached_mode_) {
    // As in the kernel, a change that is made while the call waits does not end it.
    const bool keeps_mode = !has_timeout_ && BlockingMode(*descriptor_, direction_).was_changed();
    uses_cached_mode_ = false;
    deadline_ = kNever;
    if ((keeps_mode || query_mode()) && readiness_) readiness_->renew();
    return 0;
  }
  // Only an attempt made after the deadline shows that nothing came in time: the poller may be behind.
  is_late_ = error == ETIMEDOUT;
  return 0;
}

long DescriptorCall::handle_stop() noexcept {
  if (current_context().has_cancellable_calls) return -cut_call();
  const SocketRole role = role_of(*descriptor_);
  if (role == SocketRole::kListener || role == SocketRole::kDatagram) return -cut_call();
  if (role == SocketRole::kOther) {
    on_stop_ = OnStop::kKeepWaiting;
    return 0;
  }
  reset_connection(*descriptor_);
  return -cut_call(ECONNRESET);
}

bool DescriptorCall::has_flag(int flag) noexcept {
  if (!flags_) flags_ = attempt([](int number) { return libc::fcntl(number, F_GETFL); });
  return *flags_ >= 0 && (*flags_ & flag) != 0;
}

int DescriptorCall::readiness(int events) const noexcept {
  pollfd entry{.fd = -1, .events = static_cast<short>(events), .revents = 0};
  const long result = attempt([&](int number) {
    entry.fd = number;
    return libc::poll(&entry, 1, 0);
  });
  return result == -EBADF ? POLLNVAL : entry.revents;
}

int DescriptorCall::socket_option(int name) const noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return attempt([&](int number) { return getsockopt(number, SOL_SOCKET, name, &value, &size); }) == 0 ? value : -1;
}

FileKind DescriptorCall::find_kind() noexcept {
  struct stat status{};
  if (attempt([&](int number) { return fstat(number, &status); }) != 0) return FileKind::kUnknown;
  FileKind kind = FileKind::kDevice;
  if (S_ISSOCK(status.st_mode)) kind = FileKind::kSocket;
  if (S_ISFIFO(status.st_mode)) kind = FileKind::kPipe;
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) || is_endless_device(status)) kind = FileKind::kFile;
  if (kind != FileKind::kSocket) BlockingMode(*descriptor_, direction_).forget();
  descriptor_->notes().kind.store(static_cast<std::uint8_t>(kind), std::memory_order_relaxed);
  return kind;
}

}  // namespace bobbin::detail
