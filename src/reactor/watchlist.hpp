#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/immovable.hpp>

#include "park/parker.hpp"
#include "reactor/descriptor.hpp"
#include "reactor/poller.hpp"

namespace bobbin::detail {

/// One thread's wait for any of several borrowed descriptors. Other threads write to it, so it stays off the stack.
class Watchlist : Immovable, public BlockAllocated {
 public:
  /// Its place with one descriptor.
  struct Watch : ListNode<Watch> {
    Watchlist* list = nullptr;
    DescriptorEntry* entry = nullptr;
    Poller* poller = nullptr;
    Opening opening{};
    std::uint32_t events = 0;
  };

  /// For the calling thread, and at most `capacity` descriptors. Throws if memory or the shared poller cannot be had.
  explicit Watchlist(std::size_t capacity);
  ~Watchlist();

  /// Watches for `events`, in epoll's terms, and for an error, a hang-up and a close. What is ready now counts.
  /// Returns false if epoll has no room for it.
  [[nodiscard]] bool add(const Descriptor& descriptor, std::uint32_t events) noexcept;

  /// kSignalled once something has happened since the last call that returned so. It need not still hold.
  [[nodiscard]] WaitResult wait(const Wait& wait) noexcept;

  /// For an entry, under its lock, which the destructor takes.
  void alert() noexcept {
    if (state_.exchange(State::kAlerted) == State::kWaiting) parker_.signal();
  }

  /// Likewise: one of the descriptors will be reported no more.
  void lose_a_watch() noexcept {
    has_lost_a_watch_.store(true);
    alert();
  }
  [[nodiscard]] bool has_lost_a_watch() const noexcept { return has_lost_a_watch_.load(); }

 private:
  // kQuiet   <-> kWaiting  the thread, around a park
  // any       -> kAlerted  alert(), which has claimed the thread if it replaced kWaiting
  // kAlerted  -> kQuiet    the thread, before it looks at its descriptors again
  enum class State : std::uint8_t { kQuiet, kWaiting, kAlerted };

  Parker& parker_ = current_parker();
  Poller& poller_ = Poller::for_current_thread();
  std::vector<Watch> watches_;  // never grows past its capacity, since entries point into it
  std::atomic<State> state_{State::kQuiet};
  std::atomic<bool> has_lost_a_watch_{false};
};

}  // namespace bobbin::detail
