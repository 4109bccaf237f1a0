#include <algorithm>
#include <random>
#include <stdexcept>

#include <bobbin/future/retry.hpp>

#include "base/clock.hpp"
#include "base/failure.hpp"

namespace bobbin::detail {
namespace {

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

Duration Backoff::pause_after(const std::exception_ptr& error) {
  if (is_cancellation(error) || ++attempts_ == options_.max_attempts ||
      (options_.retry_if && !options_.retry_if(error))) {
    std::rethrow_exception(error);
  }
  const auto full = std::min<decltype(delay_)>(delay_, options_.max_delay.nanoseconds());
  delay_ = full * options_.multiplier;
  return full * (1 - (options_.jitter * random_share()));
}

}  // namespace bobbin::detail
