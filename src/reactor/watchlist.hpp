#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/immovable.hpp>

#include "park/parker.hpp"
#include "reactor/descriptor.hpp"
#include "reactor/poller.hpp"

namespace bobbin::detail {

/// Whether to trust an earlier registration with epoll, or to renew it. A descriptor that is closed without the hooks
/// loses its registration, and its number may name another file by now.
enum class Registration : bool { kTrusted, kRenewed };

/// One thread's wait for any of several descriptors. Other threads write to it, so it stays off the stack.
class Watchlist : Immovable, public BlockAllocated {
 public:
  /// The list's node among the waiters of one descriptor.
  struct Watch : ListNode<Watch> {
    Watchlist* list = nullptr;
    DescriptorEntry* entry = nullptr;
    DescriptorId id{};
    std::uint32_t events = 0;
  };

  /// For the calling thread, and at most `capacity` descriptors. Throws if memory or the helper thread cannot be had.
  explicit Watchlist(std::size_t capacity);
  ~Watchlist();

  /// Watches for `events`, in epoll's terms, and for an error, a hang-up and a close. Under kRenewed, a descriptor that
  /// is ready already alerts the list. Under kTrusted it may not, so the caller compares readiness_count() afterwards.
  /// Returns 0, or the negated error number if epoll has no room for it.
  [[nodiscard]] long add(const Descriptor& descriptor, std::uint32_t events, Registration registration) noexcept;

  /// Adds all its descriptors again, as kRenewed.
  [[nodiscard]] long renew() noexcept;

  /// Returns kSignalled if there has been an alert since it last did so. The descriptor may no longer be ready.
  [[nodiscard]] WaitResult wait(const Wait& wait) noexcept;

  /// For the list's own thread, or an entry under its lock. The destructor takes that lock, so the list is still alive.
  void alert() noexcept {
    if (state_.exchange(State::kAlerted) == State::kWaiting) parker_.signal();
  }

  /// alert(), when one of the descriptors has lost its poller and will report no more events.
  void lose_a_watch() noexcept {
    has_lost_a_watch_.store(true);
    alert();
  }
  [[nodiscard]] bool has_lost_a_watch() const noexcept { return has_lost_a_watch_.load(); }

 private:
  // kQuiet   <-> kWaiting  the thread, around a park
  // any       -> kAlerted  alert(), which has claimed the thread if it replaced kWaiting
  // kAlerted  -> kQuiet    the thread, before it re-checks its descriptors
  enum class State : std::uint8_t { kQuiet, kWaiting, kAlerted };

  [[nodiscard]] Watch& at(std::size_t index) noexcept { return index == 0 ? first_ : others_[index - 1]; }
  [[nodiscard]] long add(Watch watch, Registration registration) noexcept;

  Parker& parker_ = current_parker();
  Poller& poller_ = Poller::for_current_thread();
  Watch first_;
  std::unique_ptr<Watch[]> others_;
  std::uint32_t size_ = 0;
  std::atomic<State> state_{State::kQuiet};
  std::atomic<bool> has_lost_a_watch_{false};
};

/// Throws std::system_error for a failure that Watchlist::add() has returned.
[[noreturn]] void throw_unwatched(long result);

}  // namespace bobbin::detail
