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
  /// It wakes threads but does not wait for them: settle() does.
  void advance(Duration length);

  /// Waits until every other thread and task in the process has ended or is waiting. Call it before advance(), so that
  /// the waits have begun, and after, so that what they led to has happened. It does not move time, and does not return
  /// while a thread keeps computing. Throws Cancelled if the calling task is asked to stop, and Error without /proc.
  void settle();
};

}  // namespace bobbin
