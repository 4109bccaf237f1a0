#pragma once

#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>

#include "base/owned_descriptor.hpp"

namespace bobbin::detail {

/// A descriptor number, and which of the files that have had it is meant.
struct Opening {
  int number;
  std::uint32_t generation;
};

/// What one look at a poller found. Too large for the stack of a virtual thread.
class ReadyEvents {
 public:
  /// Wakes their waiters, and forgets them.
  void dispatch() noexcept;

 private:
  friend class Poller;

  std::size_t count_ = 0;
  std::array<epoll_event, 256> events_{};
};

/// An epoll instance. Each carrier but a spare has one, and the helper thread has one for every other thread.
/// Only its owner sleeps in it, but any thread may take what is ready.
class Poller : Immovable {
 public:
  /// Opens two descriptors. Throws std::system_error.
  Poller();

  /// Threads that still wait through it are woken, and find another.
  ~Poller();

  /// The one that suits the caller. May start the helper thread, and throws if it cannot.
  [[nodiscard]] static Poller& for_current_thread();

  /// These return 0 or the negated error number. Both have what is ready now reported.
  [[nodiscard]] long watch(Opening opening) noexcept;
  [[nodiscard]] long renew(Opening opening) noexcept;  // -ENOENT if the number has come to name another file

  void unwatch(Opening opening) noexcept;

  /// Whether the descriptor is an epoll instance too. It must not be this poller's own.
  [[nodiscard]] bool is_epoll(int number) const noexcept;

  /// Whether it has ever watched a descriptor.
  [[nodiscard]] bool is_used() const noexcept { return used_.load(std::memory_order_relaxed); }

  /// It is readable while something is ready.
  [[nodiscard]] int number() const noexcept { return epoll_.get(); }

  /// Takes what is ready now, for a caller that is not asleep in it.
  void poll(ReadyEvents& ready) noexcept;

  /// For the owner, before it lets anybody know that interrupt() is needed to wake it, and once it is awake again.
  void set_asleep(bool is_asleep) noexcept { is_asleep_.store(is_asleep); }

  /// For the owner. Blocks until there are events, interrupt() is called or `deadline` passes. May return early.
  void wait(ReadyEvents& ready, Deadline deadline) noexcept;

  /// Ends the present wait(), or the next. Safe in a signal handler.
  void interrupt() noexcept;

 private:
  static void take_result(ReadyEvents& ready, long result) noexcept;

  OwnedDescriptor epoll_;
  OwnedDescriptor waker_;
  std::atomic<bool> used_{false};
  std::atomic<bool> is_asleep_{false};
  bool has_precise_wait_;
};

}  // namespace bobbin::detail
