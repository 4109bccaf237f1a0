#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <span>
#include <vector>

#include <bobbin/base/time.hpp>

#include "base/platform.hpp"
#include "vthread/thread_control.hpp"

// Spreads a scheduler's threads over its carriers while they are fresh, since most cannot move afterwards.
//
// - A new thread is queued with its parent's carrier, or else with the lighter of two.
// - A carrier about to begin a thread hands it on if a peer has clearly fewer, so an accept loop spreads its clients.
//   One that is draining hands on whatever it can.
// - An idle carrier steals threads that have waited. Stealing at once, as Go does, would part a parent from the child
//   that it is about to wait for, for good.
//
// While threads wait, one idle carrier is the lookout: it naps and looks again, so that starting a thread seldom has to
// wake anyone. The lookout visits every peer, as does whoever has to find a new one. Any other carrier glances at a
// few, and writes nothing shared as it falls asleep. A call for a lookout can be lost in a race. That only delays a
// theft, until the watchdog's next tick.

namespace bobbin::detail {

class Balancer {
 public:
  /// What one carrier remembers between looks.
  struct Post {
    void take() noexcept {
      is_lookout = true;
      nap = {};
    }

    bool is_lookout = false;
    std::chrono::nanoseconds nap{};
    Ticket tickets_seen = 0;
  };

  explicit Balancer(std::size_t most_carriers) : carriers_(most_carriers) {}

  /// Adds a carrier, which stays as long as the balancer. One thread at a time calls it.
  void enrol(Carrier& carrier) noexcept;

  /// Every carrier that has been enrolled, running or not.
  [[nodiscard]] std::span<Carrier* const> carriers() const noexcept { return {carriers_.data(), count_.load()}; }

  /// Queues a new thread. `parent` is the caller's carrier if that is one of these, and otherwise null.
  void place(ThreadControl& thread, Carrier* parent) noexcept;

  void hand_on_surplus(Carrier& carrier) noexcept;

  /// For a carrier that counts as asleep. Returns `time` if it stole, and otherwise when it is to look again.
  [[nodiscard]] Deadline look_for_work(Carrier& thief, Post& post, Deadline time) noexcept;

  /// For a carrier that stops being idle.
  void leave_post(Post& post) noexcept {
    if (post.is_lookout) resign(post);
  }

  /// For a busy carrier: steals from those that one thread holds.
  void relieve_slow_carriers(Carrier& thief, Deadline time) const noexcept;

  /// Wakes a sleeping carrier to be the lookout, unless there is one. If none sleeps, the next to do so takes the post.
  void call_lookout() noexcept {
    if (try_change(Lookout::kNone, Lookout::kWanted)) wake_lookout();
  }

  /// What the watchdog has seen at a tick.
  void take_report(bool threads_wait, bool has_slow_carrier) noexcept;

 private:
  enum class Lookout : std::uint8_t { kNone, kWanted, kPosted };

  bool try_change(Lookout from, Lookout to) noexcept {
    return lookout_.load() == from && lookout_.compare_exchange_strong(from, to);
  }

  [[nodiscard]] Carrier* next_healthy_carrier(const Carrier* other_than) const noexcept;
  void wake_lookout() noexcept;
  void resign(Post& post) noexcept;

  std::vector<Carrier*> carriers_;
  std::atomic<std::size_t> count_{0};
  alignas(kCacheLine) std::atomic<Lookout> lookout_{Lookout::kNone};
  std::atomic<bool> has_slow_carrier_{false};
};

}  // namespace bobbin::detail
