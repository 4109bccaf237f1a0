#pragma once

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// Keeps fork() waiting while it lives, for a thread that takes locks which a forked child must not find held.
///
/// Forks never wait for each other here: one may be parked in a library's prepare handler, and the next would then
/// block the carrier that the first needs. And this waits only a second for forks that are under way, since one that
/// is stuck is what a dump is for.
class [[nodiscard]] ForksHeldBack : Immovable {
 public:
  /// Once, before the first is made. One thread at a time may have one.
  static void register_fork_handlers() noexcept;

  ForksHeldBack() noexcept;
  ~ForksHeldBack();
};

}  // namespace bobbin::detail
