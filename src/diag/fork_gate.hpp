#pragma once

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// Makes fork() wait while this object lives, so that no child inherits a lock that the calling thread holds.
///
/// A plain mutex would make forks wait for each other: one may be parked in a library's prepare handler, and the next
/// would then block the carrier that the first needs. The constructor waits only about a second for forks that are
/// under way, since a dump must still work when a fork is stuck.
class [[nodiscard]] ForksHeldBack : Immovable {
 public:
  /// Call it once, before the first object is made. Only one object may exist at a time.
  static void register_fork_handlers() noexcept;

  ForksHeldBack() noexcept;
  ~ForksHeldBack();
};

}  // namespace bobbin::detail
