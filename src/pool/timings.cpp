#include "pool/timings.hpp"

#include <new>

namespace bobbin::detail {
namespace {

constinit std::atomic<std::size_t> timed_threads{0};
constinit thread_local std::size_t timed_thread_number = 0;  // from 1, once the thread has needed a stripe

}  // namespace

Timings::~Timings() {
  for (const std::atomic<Stripe*>& stripe : stripes_) delete stripe.load(std::memory_order_acquire);
}

inline Timings::Stripe& Timings::own_stripe() noexcept {
  Stripe* stripe = stripes_[timed_thread_number % kStripes].load(std::memory_order_acquire);
  return stripe != nullptr && timed_thread_number != 0 ? *stripe : find_stripe();
}

Timings::Stripe& Timings::find_stripe() noexcept {
  if (const std::uint32_t uses = uses_of_first_.load(std::memory_order_relaxed); uses < kUsesBeforeStriping) {
    uses_of_first_.store(uses + 1, std::memory_order_relaxed);
    return first_;
  }
  if (timed_thread_number == 0) timed_thread_number = timed_threads.fetch_add(1, std::memory_order_relaxed) + 1;
  auto* made = new (std::nothrow) Stripe;
  if (made == nullptr) return first_;
  Stripe* present = nullptr;
  if (stripes_[timed_thread_number % kStripes].compare_exchange_strong(present, made)) return *made;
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
