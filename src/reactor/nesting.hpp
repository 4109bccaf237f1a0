#pragma once

#include <bobbin/base/detail/function_ref.hpp>

#include "reactor/watchlist.hpp"

// To wait for an epoll instance of the program's, a poller nests it in its own. The kernel limits how many paths
// through nested instances may lead to one file, and how deep they go, so it may then refuse the program an addition
// that it would have allowed. The nesting is undone only when that happens, because nesting again for every wait would
// make the kernel walk all of the instance's members each time.

namespace bobbin::detail {

/// DescriptorEntry::add(), for an epoll instance that no poller watches yet.
[[nodiscard]] long add_nested(Watchlist::Watch& watch, Poller& poller) noexcept;

/// Returns `call()`, which must neither block nor throw, while no poller has an instance nested in it.
[[nodiscard]] long call_unnested(FunctionRef<long()> call) noexcept;

/// For a number that is about to be closed. A duplicate would keep its instance nested, with no way to remove it.
void unnest(int number) noexcept;

}  // namespace bobbin::detail
