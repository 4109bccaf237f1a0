#include <algorithm>
#include <atomic>
#include <random>
#include <stdexcept>

#include <bobbin/future/retry.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/clock.hpp"
#include "base/failure.hpp"
#include "future/retry_counts.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {
namespace {

constinit std::atomic<std::uint64_t> retries_made{0};
constinit std::atomic<std::uint64_t> retries_given_up{0};

[[noreturn]] void give_up_with(const std::exception_ptr& error) {
  retries_given_up.fetch_add(1, std::memory_order_relaxed);
  std::rethrow_exception(error);
}

// Clients only have to differ, and the clock's nanoseconds do.
double random_share() {
  std::mt19937_64 random(static_cast<std::uint64_t>(real_now().time_since_epoch().count()));
  return std::uniform_real_distribution()(random);
}

}  // namespace

Backoff::Backoff(RetryOptions options) : options_(std::move(options)), delay_(options_.initial_delay.nanoseconds()) {
  require(options_.max_attempts >= 1, "RetryOptions::max_attempts must be at least 1");
  require(options_.multiplier >= 1, "RetryOptions::multiplier must be at least 1");
  require(options_.jitter >= 0 && options_.jitter <= 1, "RetryOptions::jitter must be from 0 to 1");
}

Duration Backoff::pause_before(Deadline deadline, const std::exception_ptr& error) {
  if (is_cancellation(error)) std::rethrow_exception(error);
  if (++attempts_ == options_.max_attempts || (options_.retry_if && !options_.retry_if(error))) give_up_with(error);
  const auto full = std::min<decltype(delay_)>(delay_, options_.max_delay.nanoseconds());
  delay_ = full * options_.multiplier;
  const Duration pause = full * (1 - (options_.jitter * random_share()));
  if (deadline != kNever && deadline_after(pause) >= deadline) give_up_with(error);
  retries_made.fetch_add(1, std::memory_order_relaxed);
  return pause;
}

Duration Backoff::pause_after(const std::exception_ptr& error) { return pause_before(kNever, error); }

void Backoff::sleep_after(const std::exception_ptr& error, const CutWatch& cuts) {
  if (cuts.has_cut()) std::rethrow_exception(error);  // whoever made the stop nests it in the outcome
  const Deadline end = deadline_after(pause_before(this_thread::deadline(), error));
  yield_if_slice_is_over();
  in_time(current_parker().park({.reason = WaitReason::kRetry, .deadline = end}));
}

RetryCounts count_retries() noexcept {
  return {.retries = retries_made.load(std::memory_order_relaxed),
          .given_up = retries_given_up.load(std::memory_order_relaxed)};
}

}  // namespace bobbin::detail
