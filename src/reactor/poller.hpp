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

/// Whether a poller is taken to watch a descriptor already. If kExisting is wrong, the answer is ENOENT.
enum class Registration : bool { kExisting, kNew };

/// An epoll instance. Each carrier polls its own. One shared thread polls for platform threads, for pinned ones and for
/// those that may migrate.
class Poller : Immovable {
 public:
  /// Opens two descriptors. Throws std::system_error.
  Poller();
  ~Poller();

  /// Makes `poller` the one that virtual threads on the calling platform thread wait with.
  static void mount(Poller* poller) noexcept;

  /// The one that the caller has to wait with. May start the shared thread, and throws if it cannot.
  [[nodiscard]] static Poller& for_current_thread();

  /// Not 0, and not used again.
  [[nodiscard]] std::uint32_t id() const noexcept { return id_; }

  /// Throws std::system_error.
  void watch(Opening opening);
  void unwatch(Opening opening) noexcept;

  /// watch(), returning 0 or the negated error number.
  [[nodiscard]] long try_watch(Opening opening, Registration registration) noexcept;

  /// Whether the descriptor is an epoll instance too. It must not be this poller's own.
  [[nodiscard]] bool is_epoll(int number) const noexcept;

  /// Whether it has ever watched a descriptor. For its carrier only.
  [[nodiscard]] bool is_used() const noexcept { return used_.load(std::memory_order_relaxed); }

  /// Blocks until there are events, interrupt() is called or `timeout` passes. May return early. One thread calls it.
  void wait(Duration timeout) noexcept;

  /// Wakes the waiters of the events that the last wait() found.
  void dispatch() noexcept;

  /// Ends the present wait(), or the next. From any thread.
  void interrupt() noexcept;

 private:
  static constexpr std::size_t kBatch = 256;

  OwnedDescriptor epoll_;
  OwnedDescriptor doorbell_;
  std::uint32_t id_;
  std::atomic<bool> used_{false};
  bool has_precise_wait_ = true;
  std::size_t event_count_ = 0;
  std::array<epoll_event, kBatch> events_{};
};

}  // namespace bobbin::detail
