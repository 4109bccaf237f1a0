#include "reactor/nesting.hpp"

#include <memory>
#include <new>
#include <set>

#include "reactor/descriptor_table.hpp"

namespace bobbin::detail {
namespace {

// Each number that has been nested. Its home may have dropped it since, or it may have been closed without the hooks.
// Its nodes are made and freed outside the lock, since the program's allocator may park.
using Nestings = std::set<int>;

constinit Lock nesting_lock;                                             // taken before an entry's
constinit Nestings* nestings BOBBIN_GUARDED_BY(nesting_lock) = nullptr;  // never destroyed

void undo(int number, Nestings& undone) noexcept BOBBIN_REQUIRES(nesting_lock) {
  DescriptorEntry& entry = *find_descriptor_entry(number);
  entry.unnest(number);
  entry.may_be_nested.store(false);
  undone.insert(nestings->extract(number));
}

}  // namespace

long add_nested(Watchlist::Watch& watch, Poller& poller) noexcept try {
  auto added = std::make_unique<Nestings>();
  added->insert(watch.id.number);
  const LockGuard guard(nesting_lock);
  if (nestings == nullptr) {
    nestings = added.release();
  } else {
    nestings->merge(*added);
  }
  watch.entry->may_be_nested.store(true);
  return watch.entry->add(watch, poller);
} catch (const std::bad_alloc&) {
  return -ENOMEM;
}

long call_unnested(FunctionRef<long()> call) noexcept {
  Nestings undone;
  const LockGuard guard(nesting_lock);
  while (nestings != nullptr && !nestings->empty()) undo(*nestings->begin(), undone);
  return call();
}

void unnest(int number) noexcept {
  Nestings undone;
  const LockGuard guard(nesting_lock);
  if (nestings != nullptr && nestings->contains(number)) undo(number, undone);
}

}  // namespace bobbin::detail
