#include "reactor/nesting.hpp"

#include <memory>
#include <new>
#include <set>
#include <utility>

#include "base/fork_guard.hpp"
#include "reactor/descriptor_table.hpp"

namespace bobbin::detail {
namespace {

// Each number that a poller has nested. The poller may have dropped it since, or it may have been closed unseen.
// Its nodes are made and freed outside the lock, since the program's allocator may park.
using Nestings = std::set<std::pair<int, Poller*>>;

constinit Lock nesting_lock;                                             // taken before an entry's
constinit Nestings* nestings BOBBIN_GUARDED_BY(nesting_lock) = nullptr;  // never destroyed

/// Moves it to `undone`, and returns the next.
Nestings::iterator undo(Nestings::iterator nesting, Nestings& undone) noexcept BOBBIN_REQUIRES(nesting_lock) {
  const auto [number, poller] = *nesting;
  find_descriptor_entry(number)->unnest(*poller, number);
  undone.insert(nestings->extract(nesting++));
  return nesting;
}

}  // namespace

long add_nested(Watchlist::Watch& watch) noexcept try {
  auto added = std::make_unique<Nestings>();
  added->emplace(watch.opening.number, watch.poller);
  const LockGuard guard(nesting_lock);
  if (nestings == nullptr) {
    nestings = added.release();
  } else {
    nestings->merge(*added);
  }
  watch.entry->may_be_nested.store(true);
  return watch.entry->add(watch, Registration::kNew);
} catch (const std::bad_alloc&) {
  return -ENOMEM;
}

long call_unnested(FunctionRef<long()> call) noexcept {
  Nestings undone;
  const LockGuard guard(nesting_lock);
  while (nestings != nullptr && !nestings->empty()) undo(nestings->begin(), undone);
  return call();
}

void unnest(int number) noexcept {
  Nestings undone;
  const LockGuard guard(nesting_lock);
  if (nestings == nullptr) return;
  for (auto next = nestings->lower_bound({number, nullptr}); next != nestings->end() && next->first == number;) {
    next = undo(next, undone);
  }
}

void unnest_from(const Poller& poller) noexcept {
  if (is_forked_child()) return;  // the instance is the parent's, and a thread that was not copied may hold the lock
  Nestings undone;
  const LockGuard guard(nesting_lock);
  if (nestings == nullptr) return;
  for (auto next = nestings->begin(); next != nestings->end();) {
    next = next->second == &poller ? undo(next, undone) : std::next(next);
  }
}

}  // namespace bobbin::detail
