#pragma once

#include <cstddef>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>

namespace bobbin {

/// For tests: while it lives, now() and every timeout in the process move only when advance() says so.
///
/// Create it before the waits that it is to govern: one already under way keeps to real time. A wait still under way
/// when the clock is destroyed gets what remained of it in real time. All members are thread-safe.
class ManualClock : detail::Immovable {
 public:
  /// Stops time at the present. Throws Error if another ManualClock lives.
  ManualClock();
  ~ManualClock();

  /// Waits until at least `armed` sleeps, timed waits and timeouts are under way, so that advance() will find them.
  /// Throws Cancelled if the calling task is asked to stop while it waits.
  void wait_for_timers(std::size_t armed);

  /// How many are under way.
  [[nodiscard]] std::size_t armed_timers() const noexcept;

  /// Moves time on and fires what falls due, in order of deadline and then of arming. Callbacks run on the caller.
  /// It wakes threads but does not wait for them: to step one through several waits, call wait_for_timers() in between.
  void advance(Duration length);
};

}  // namespace bobbin
