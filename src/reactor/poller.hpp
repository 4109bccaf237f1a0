#pragma once

#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>

#include "base/owned_descriptor.hpp"

namespace bobbin::detail {

/// A descriptor number and its generation, which tells apart the files that have had that number.
struct DescriptorId {
  int number;
  std::uint32_t generation;
};

/// The events that one poll found. Too large for the stack of a virtual thread.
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

  /// Wakes the threads that still wait through it, which would otherwise get no more events.
  ~Poller();

  /// The poller of the caller's carrier, or else the helper thread's. Throws if that thread cannot be started.
  [[nodiscard]] static Poller& for_current_thread();

  /// These return 0 or the negated error number. After either, epoll reports what is ready already.
  [[nodiscard]] long watch(DescriptorId id) noexcept;
  [[nodiscard]] long renew(DescriptorId id) noexcept;  // -ENOENT if the number has come to name another file

  void unwatch(DescriptorId id) noexcept;

  /// Whether the descriptor is an epoll instance too. It must not be this poller's own.
  [[nodiscard]] bool is_epoll(int number) const noexcept;

  /// Whether it has ever watched a descriptor.
  [[nodiscard]] bool is_used() const noexcept { return used_.load(std::memory_order_relaxed); }

  /// The epoll descriptor, which is readable while there are events to take.
  [[nodiscard]] int number() const noexcept { return epoll_.get(); }

  /// Takes what is ready now, for a caller that is not asleep in it.
  void poll(ReadyEvents& ready) noexcept;

  /// For the owner: true before it lists itself as asleep, and false once it is awake. Otherwise a poll() on another
  /// thread could swallow the interrupt that is meant to wake it.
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
