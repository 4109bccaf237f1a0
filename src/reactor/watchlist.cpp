#include "reactor/watchlist.hpp"

#include <cerrno>

#include "reactor/descriptor_table.hpp"
#include "reactor/nesting.hpp"

namespace bobbin::detail {

Watchlist::Watchlist(std::size_t capacity) { watches_.reserve(capacity); }

Watchlist::~Watchlist() {
  for (Watch& watch : watches_) watch.entry->remove(watch);
}

bool Watchlist::add(const Descriptor& descriptor, std::uint32_t events) noexcept {
  const Opening opening{descriptor.number_, descriptor.generation_};
  Watch& watch = watches_.emplace_back(Watch{{}, this, descriptor.entry_, &poller_, opening, events});
  long result = watch.entry->add(watch, Registration::kExisting);
  if (result == -ENOENT) {
    result = poller_.is_epoll(opening.number) ? add_nested(watch) : watch.entry->add(watch, Registration::kNew);
  }
  if (result == 0) return true;
  watches_.pop_back();
  if (result == -EBADF) alert();
  return result == -EBADF || result == -EPERM;  // EPERM is for a file whose readiness never changes
}

WaitResult Watchlist::wait(const Wait& wait) noexcept {
  if (State quiet = State::kQuiet; state_.compare_exchange_strong(quiet, State::kWaiting)) {
    if (const WaitResult result = parker_.park(wait); result != WaitResult::kSignalled) {
      if (State waiting = State::kWaiting; state_.compare_exchange_strong(waiting, State::kQuiet)) return result;
      parker_.await_signal(wait);
    }
  }
  // An exchange, because it acquires: the look that follows must not be made before an alert that this wipes out.
  state_.exchange(State::kQuiet);
  return WaitResult::kSignalled;
}

}  // namespace bobbin::detail
