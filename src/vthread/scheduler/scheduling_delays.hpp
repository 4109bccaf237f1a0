#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/pool/histogram.hpp>

#include "base/clock.hpp"
#include "base/platform.hpp"
#include "vthread/thread/thread_control.hpp"

namespace bobbin::detail {

/// How long a scheduler's threads wait in its run queues. Each regular carrier writes a histogram of its own, and a
/// reader adds them up. Thread-safe.
class SchedulingDelays {
 public:
  explicit SchedulingDelays(std::size_t carriers) : stripes_(std::min(carriers, kMostStripes)) {}

  /// For the carrier at `index`, which is about to run a thread that RunQueue::push() has chosen to time.
  [[gnu::noinline]] void add(std::size_t index, ThreadControl& thread) noexcept {
    const Duration delay = real_now() - thread.ready_at.load(std::memory_order_relaxed);
    Stripe& stripe = stripes_[index % stripes_.size()];
    const LockGuard guard(stripe.lock);
    stripe.delays.add(delay, std::exchange(thread.delay_weight, 0));
  }

  [[nodiscard]] Histogram sum() const noexcept {
    Histogram all;
    for (const Stripe& stripe : stripes_) {
      const LockGuard guard(stripe.lock);
      all += stripe.delays;
    }
    return all;
  }

 private:
  static constexpr std::size_t kMostStripes = 128;

  struct alignas(kCacheLine) Stripe {
    mutable Lock lock;
    Histogram delays BOBBIN_GUARDED_BY(lock);
  };

  std::vector<Stripe> stripes_;
};

}  // namespace bobbin::detail
