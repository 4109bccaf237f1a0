#include "reactor/watchlist.hpp"

#include <cerrno>

#include "reactor/descriptor_table.hpp"
#include "reactor/nesting.hpp"

namespace bobbin::detail {

Watchlist::Watchlist(std::size_t capacity) : others_(capacity > 1 ? new Watch[capacity - 1] : nullptr) {}

Watchlist::~Watchlist() {
  for (std::size_t index = 0; index < size_; ++index) at(index).entry->remove(at(index));
}

long Watchlist::add(const Descriptor& descriptor, std::uint32_t events, Registration registration) noexcept {
  return add({{}, this, descriptor.entry_, {descriptor.number_, descriptor.generation_}, events}, registration);
}

long Watchlist::add(Watch watch, Registration registration) noexcept {
  Watch& placed = at(size_) = watch;
  long result = placed.entry->add_if_registered(placed, poller_, registration);
  if (result == -ENOENT) {
    const bool is_epoll = registration == Registration::kRenewed && poller_.is_epoll(placed.id.number);
    result = is_epoll ? add_nested(placed, poller_) : placed.entry->add(placed, poller_);
  }
  if (result == 0) ++size_;
  if (result == -EBADF) alert();
  const bool never_changes = result == -EPERM && registration == Registration::kRenewed;  // such as a regular file
  return result == -EBADF || never_changes ? 0 : result;
}

long Watchlist::renew() noexcept {
  long failure = 0;
  for (std::size_t index = 0, count = std::exchange(size_, 0); index < count; ++index) {
    at(index).entry->remove(at(index));
    if (const long result = add(at(index), Registration::kRenewed)) failure = result;
  }
  return failure;
}

WaitResult Watchlist::wait(const Wait& wait) noexcept {
  if (State quiet = State::kQuiet; state_.compare_exchange_strong(quiet, State::kWaiting)) {
    const WaitResult result = parker_.park(wait, [this] {
      State waiting = State::kWaiting;
      return state_.compare_exchange_strong(waiting, State::kQuiet);
    });
    if (result != WaitResult::kSignalled) return result;
  }
  // An exchange and not a store, so that the caller's next check sees the event behind any alert that this overwrites.
  state_.exchange(State::kQuiet);
  return WaitResult::kSignalled;
}

void throw_unwatched(long result) {
  throw_system_error(error_of(result), result == -ENOSPC
                                           ? "cannot watch a descriptor (raise fs.epoll.max_user_watches with sysctl)"
                                           : "cannot watch a descriptor");
}

}  // namespace bobbin::detail
