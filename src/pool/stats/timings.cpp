#include "pool/stats/timings.hpp"

#include <new>

#include "base/platform_locals.hpp"

namespace bobbin::detail {

Timings::~Timings() {
  for (const std::atomic<Stripe*>& stripe : stripes_) delete stripe.load(std::memory_order_acquire);
}

inline Timings::Stripe& Timings::own_stripe() noexcept {
  Stripe* stripe = stripes_[platform_locals().number % kStripes].load(std::memory_order_acquire);
  return stripe != nullptr ? *stripe : find_stripe();
}

Timings::Stripe& Timings::find_stripe() noexcept {
  if (const std::uint32_t uses = uses_of_first_.load(std::memory_order_relaxed); uses < kUsesBeforeStriping) {
    uses_of_first_.store(uses + 1, std::memory_order_relaxed);
    return first_;
  }
  auto* made = new (std::nothrow) Stripe;
  if (made == nullptr) return first_;
  Stripe* present = nullptr;
  if (stripes_[platform_locals().number % kStripes].compare_exchange_strong(present, made)) return *made;
  delete made;
  return *present;
}

void Timings::note_arrival(JobNode& job) noexcept {
  const Sample arrival = own_stripe().arrivals.next();
  job.queued_at = arrival.time;
  job.weight = static_cast<std::uint8_t>(arrival.weight);
}

void Timings::add_queue_time(const JobNode& job, Sample start) noexcept {
  const Duration length = (start.weight != 0 ? start.time : now()) - job.queued_at;
  Stripe& stripe = own_stripe();
  const LockGuard guard(stripe.lock);
  stripe.queue_time.add(length, job.weight);
}

void Timings::add_run_time(Sample start) noexcept {
  const Duration length = now() - start.time;
  Stripe& stripe = own_stripe();
  const LockGuard guard(stripe.lock);
  stripe.run_time.add(length, start.weight);
}

Sampler& Timings::runs_of_carrier() noexcept { return own_stripe().runs; }

void Timings::add_to(ExecutorStats& stats) const noexcept {
  const auto add = [&stats](const Stripe& stripe) {
    const LockGuard guard(stripe.lock);
    stats.queue_time += stripe.queue_time;
    stats.run_time += stripe.run_time;
  };
  add(first_);
  for (const std::atomic<Stripe*>& slot : stripes_) {
    if (const Stripe* stripe = slot.load(std::memory_order_acquire)) add(*stripe);
  }
}

}  // namespace bobbin::detail
